"""Makes pictures of a board, and repeats only the work that a change or a new view calls for."""

from collections.abc import Callable, Iterable, Mapping
from typing import Generic, TypeVar

from flybridge.board import budgets, daily_spending
from flybridge.board.queue import queue_items
from flybridge.model.agent import Agent
from flybridge.model.effort import Effort, total
from flybridge.model.event import DECISION, Event
from flybridge.model.message import Message
from flybridge.model.run import Shift
from flybridge.model.task import Task
from flybridge.model.waits import Request
from flybridge.model.workflow import Workflow
from flybridge.store.board import Board
from flybridge.store.replay import EarlierBoard
from flybridge.store.store import Store
from flybridge_tui.dashboard.state.agent_tree import AgentTree, AgentTreeReader
from flybridge_tui.dashboard.state.cards import Cards
from flybridge_tui.dashboard.state.finished_tasks import FinishedTasks, finished, without_parts
from flybridge_tui.dashboard.state.host_waits import HostWait, host_waits
from flybridge_tui.dashboard.state.lanes import LaneReader, Lanes
from flybridge_tui.dashboard.state.observed import ObservedWork
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.task_tree import TaskTree, lay_out
from flybridge_tui.dashboard.state.timeline import MESSAGE, TimelineReader
from flybridge_tui.dashboard.state.view import Selection, View

T = TypeVar("T")
_MOST_COMMITS = 5_000  # beyond this, reading all cards is quicker than reading what changed
_MOST_LISTED = 200


class Memo(Generic[T]):
    """A cache of one value, which is made again whenever its key changes."""

    def __init__(self) -> None:
        self._last: tuple[object, T] | None = None

    def get(self, key: object, make: Callable[[], T]) -> T:
        if self._last is None or self._last[0] != key:
            self._last = key, make()
        return self._last[1]


class Painter:
    """Makes pictures of one board. Only one thread may use it at a time."""

    def __init__(self, store: Store, held: Callable[[], Mapping[str, Request]] = dict) -> None:
        self._store, self._held = store, held
        self._start_over(None)

    def _start_over(self, past: object) -> None:
        """Drop everything that is cached."""
        self._past, self._head = past, 0
        self._agent_trees = AgentTreeReader(self._store)
        self._cards = Cards()
        self._timeline, self._lanes = TimelineReader(self._store), LaneReader(self._store)
        self._messages: dict[int, Message] = {}
        self._finished = FinishedTasks()
        self._task_tree = Memo[TaskTree]()
        self._path = Memo[frozenset[int]]()
        self._observed = Memo[ObservedWork]()
        self._effort, self._day_effort = Memo[Effort | None](), Memo[Effort | None]()
        self._effort_changed_at = 0  # the last commit that changed an effort, or who is whose parent
        self._host_waits = Memo[dict[int, HostWait]]()
        self._shift = Memo[Shift | None]()
        self._needs = Memo[list[queue_items.Need]]()

    def paint(self, view: View) -> Picture:
        present = self._store.read()
        with present.held_still():
            self._follow(present)
            if view.commit is None:
                return self._picture(view, present, None)
            commit = max(1, min(view.commit, self._head))
            return self._picture(view, present, EarlierBoard(self._store, present, commit, view.party))

    def _follow(self, board: Board) -> None:
        """Bring the cached cards and messages up to the board's last commit."""
        head = board.head()
        past = board.past()
        if not self._head or past != self._past or not 0 <= head.number - self._head <= _MOST_COMMITS:
            self._start_over(past)
            self._cards = Cards.of(board.cards())
        else:
            commits = self._store.commits_in(board, self._head, head.number)
            changes = [change for commit in commits for change in commit.changes]
            changed = {(change.table, change.key) for change in changes}
            tasks = [int(key) for table, key in changed if table == Task.table]
            self._cards = self._cards.changed({task_id: board.get(Task, task_id) for task_id in tasks})
            self._finished.follow({task_id: self._cards.by_id.get(task_id) for task_id in tasks})
            fields = {name for change in changes for name in change.now or change.was or ()}
            if fields & {"effort", "parent", "parent_task_id"}:
                self._effort_changed_at = head.number
            if stale := {key for table, key in changed if table == Message.table}:
                self._messages = {key: message for key, message in self._messages.items() if key not in stale}
        self._head = head.number

    def _picture(self, view: View, present: Board, earlier: EarlierBoard | None) -> Picture:
        """Return the picture of `earlier` in replay, and otherwise of `present`."""
        board, cards = present, self._cards
        if earlier:
            board, cards = earlier, self._cards.changed(earlier.tasks_changed_since())
        commit = min(view.commit or self._head, self._head)
        history, selected = present.history, view.selection
        until = history.last_seq_until(commit)
        recent, events = self._timeline.recent(present, view, until), self._timeline.filtered(present, view, until)
        needs = self._needs.get(commit, lambda: queue_items.queue(board))
        held, machine = self._held(), self._store.log.machine
        waiting: dict[int, HostWait] = {}
        order = None
        if not earlier:
            waiting = self._host_waits.get((commit, held), lambda: host_waits(board, held, machine))
            if shift := self._shift.get(commit, lambda: board.shift(machine)):
                order = shift.order
        needs = [_with_held_text(need, waiting.get(need.id)) for need in needs]
        asked = [need.id for need in needs if need.source == "message"]
        message_ids = {*_message_ids(recent), *_message_ids(events), *asked}
        if earlier:
            messages = _messages(board, message_ids, {})
        else:
            messages = self._messages = _messages(board, message_ids, self._messages)
        workflow = _workflow_to_show(board, cards, view.tasks.workflow)
        task = None if selected.task is None else board.get(Task, selected.task)
        observed = self._observed.get(cards.standing, lambda: ObservedWork(cards))
        agent_tree = self._agent_trees.read(board, cards, observed, gone_too=view.gone_agents, live=not earlier)
        effort_changed_at = commit if earlier else self._effort_changed_at
        effort = self._effort.get((selected.task, effort_changed_at), lambda: _effort_of(board, present, task))
        subject: int | str | None = None
        task_events: list[Event] = []
        if task:
            subject = task.id
            task_events = history.events(task_id=task.id, until=until, last=_MOST_LISTED)
        if not earlier and (agent := _agent_in_view(selected, task, agent_tree)):
            subject, effort = agent.name, agent.effort
        successors = ((event.seq, history.successor(event.seq)) for event in task_events if event.type == DECISION)
        conversation: list[Message] = []
        if view.party:
            conversation = board.conversation(board.present_name(view.party), _MOST_LISTED)
        alerts = {}
        if needs:
            alerts = {alert.id: alert for alert in board.alerts()}
        now = earlier.time if earlier else self._store.now()
        day = daily_spending.day_of(now)
        day_effort = self._day_effort.get((day, effort_changed_at), lambda: daily_spending.on_day(board, day))
        return Picture(
            view=view,
            commit=commit,
            head=self._head,
            past=self._past,
            now=now,
            trouble=self._store.log.trouble,
            cards=cards,
            observed=observed,
            task_tree=self._lay_out(present, cards, view, observed, _live_work(cards, observed, agent_tree)),
            critical_path=self._critical_path(present, view),
            workflow=workflow,
            task=task,
            task_events=task_events,
            superseded={seq: later for seq, later in successors if later and later <= until},
            subject=subject,
            effort=effort,
            agent_tree=agent_tree,
            spent_today=_with_unmeasured(day_effort, [node.agent for node in agent_tree.nodes]),
            budgets=self._budgets(board, selected.agent, task, workflow, live=not earlier),
            lanes=self._read_lanes(present, commit),
            recent=recent,
            events=events,
            messages=messages,
            conversation=conversation,
            queue=needs,
            host_waits=waiting,
            order=order,
            alerts=alerts,
        )

    def _read_lanes(self, present: Board, commit: int) -> Lanes:
        return self._lanes.read(present, commit)

    def _budgets(
        self, board: Board, agent: str | None, task: Task | None, shown: Workflow | None, *, live: bool
    ) -> list[budgets.Use]:
        """Return how much of each budget is used.

        The team's limits are those for the selected agent's spawns or, with no agent selected, for a run of the task.
        Tokens are counted for the selected task's workflow. In replay, tokens and messages cannot be counted.
        """
        limits = self._store.settings().budgets
        agent_workflow = board.current_workflow(agent) if agent else None
        if task:
            shown = None if task.workflow_id is None else board.get(Workflow, task.workflow_id)
        team_workflow = agent_workflow if agent else shown
        uses = budgets.team_use(board, limits, team_workflow)
        if not live:
            return uses
        token_workflow = shown
        if agent_workflow and not task:
            token_workflow = agent_workflow
        uses.append(budgets.token_use(board, limits, token_workflow, self._store.now()))
        if agent:
            uses.append(budgets.message_use(board, limits, agent, agent_workflow, self._store.now()))
        return uses

    def _lay_out(
        self, board: Board, cards: Cards, view: View, observed: ObservedWork, live: frozenset[int]
    ) -> TaskTree:
        """Return the tree of the tasks that pass the view's filter, without the finished ones that are hidden."""
        wanted, piece_of = view.tasks, observed.piece_of
        over = self._finished.hidden(self._cards, piece_of, wanted.hide_finished)
        if view.commit is not None:
            over = finished(without_parts(cards.by_id, piece_of)) if wanted.hide_finished else frozenset()
        elif wanted.hide_finished is None and (wanted.text or wanted.follows_progress):
            over = frozenset()  # whoever asks for certain tasks is shown all of them

        def make() -> TaskTree:
            shown = cards.by_id
            if wanted.workflow is not None or wanted.follows_progress:
                shown = {task_id: card for task_id, card in shown.items() if wanted.admits(card)}
            if wanted.text:
                hits = board.history.search(wanted.text, self._store.now(), 500, observed_too=True)
                found, words = {hit.id for hit in hits if hit.kind == "task"}, wanted.text.casefold().split()
                shown = {
                    task_id: card
                    for task_id, card in shown.items()
                    if task_id in found or _has_all_words(f"#{task_id} @{card.owner} {card.subject}", words)
                }
            rest = shown
            if over:
                rest = {task_id: card for task_id, card in shown.items() if piece_of.get(task_id, task_id) not in over}
            if not (rest or wanted.hide_finished):  # a workflow that is all finished
                rest = shown
            hidden = len(without_parts(shown, piece_of)) - len(without_parts(rest, piece_of))
            return lay_out(rest, view.folded, live)._replace(finished=hidden)

        cards_key = cards.shape
        if wanted.follows_progress or cards.observed:  # observed work is in the order of its standing
            cards_key = cards.standing
        return self._task_tree.get((cards_key, wanted, view.folded, over, live), make)

    def _critical_path(self, present: Board, view: View) -> frozenset[int]:
        """Return the ids of the tasks on the critical path.

        It is empty in replay, since the index knows only the present, and if the path is a single task.
        """
        if not view.critical_path or view.commit is not None:
            return frozenset()
        workflow = view.tasks.workflow
        path = self._path.get((self._cards.standing, workflow), lambda: frozenset(present.critical_path(workflow)))
        return path if len(path) > 1 else frozenset()


def _live_work(cards: Cards, observed: ObservedWork, agent_tree: AgentTree) -> frozenset[int]:
    """Return the observed work that runs, and the pieces of work that a live session may go on with."""
    live = {observed.piece_of.get(card.id, card.id) for card in cards.running.values() if card.observed}
    for node in agent_tree.live:
        piece = cards.by_id.get(node.piece or 0)
        if piece and piece.has_open_lines:
            live.add(piece.id)
    return frozenset(live)


def _agent_in_view(selected: Selection, task: Task | None, agent_tree: AgentTree) -> Agent | None:
    """Return the selected agent if its own changes and effort are to be shown, and None if a task's are.

    For an agent that holds a declared task, the task is shown, since a verdict is on the task's changes alone.
    """
    if not selected.by_agent or (task and not task.observed):
        return None
    node = agent_tree.find(selected.agent)
    return node.agent if node else None


def _effort_of(board: Board, present: Board, task: Task | None) -> Effort | None:
    """Return the effort of the task and its subtasks together. The context size is that of the task's own agent."""
    if task is None:
        return None
    below = (board.get(Task, one.id) for one in present.descendants(task.id, observed_too=True))
    whole = total(one.effort for one in (task, *below) if one and one.takes_effort)
    own = task.effort or Effort()
    if task.piece:
        turns = (board.get(Task, turn.id) for turn in reversed(present.subtasks(task.id, observed_too=True)))
        own = next((turn.effort for turn in turns if turn and turn.effort), own)
    return whole and whole.model_copy(update={"context": own.context, "window": own.window})


def _with_unmeasured(day_effort: Effort | None, agents: list[Agent]) -> Effort | None:
    """Return a day's spending, as a lower bound if one of these agents is not measured."""
    prompted = [agent for agent in agents if agent.effort or not _awaits_first_prompt(agent)]
    are_all_measured = all(agent.effort and not agent.effort.drift for agent in prompted)
    if day_effort is None and are_all_measured and any(agent.effort and agent.effort.tokens for agent in agents):
        return Effort(cost=0)
    if day_effort and not are_all_measured:
        return day_effort.model_copy(update={"partial": True})
    return day_effort


def _awaits_first_prompt(agent: Agent) -> bool:
    return agent.hooks and agent.presence == "idle" and not agent.asked


def _with_held_text(need: queue_items.Need, waiting: HostWait | None) -> queue_items.Need:
    """Return the need with the text of the request that this dashboard holds for it, if it holds one."""
    if need.request and waiting and waiting.is_held and waiting.request:
        return need._replace(text=waiting.request.line)
    return need


def _has_all_words(text: str, words: list[str]) -> bool:
    folded = text.casefold()
    return all(word in folded for word in words)


def _message_ids(events: Iterable[Event]) -> list[int]:
    return [event.data["message_id"] for event in events if event.type == MESSAGE and "message_id" in event.data]


def _messages(board: Board, ids: set[int], known: dict[int, Message]) -> dict[int, Message]:
    return {key: message for key in ids if (message := known.get(key) or board.get(Message, key))}


def _workflow_to_show(board: Board, cards: Cards, chosen: int | None) -> Workflow | None:
    """Return the chosen workflow or, if none is chosen, the one that holds all the declared tasks."""
    if chosen is None:
        first = next((card for card in cards.by_id.values() if not card.observed), None)
        if first and cards.sums(first.workflow_id).tasks == cards.sums(None).tasks:
            chosen = first.workflow_id
    if chosen is None:
        return None
    return board.get(Workflow, chosen)
