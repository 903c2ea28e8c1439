"""Everything that is on the screen at one moment."""

from dataclasses import dataclass, field

from flybridge.board.budgets import Use
from flybridge.board.queue.queue_items import Need, pressing, ready_to_review
from flybridge.model.alert import Alert
from flybridge.model.card import Card
from flybridge.model.effort import Effort
from flybridge.model.event import Event
from flybridge.model.message import Message
from flybridge.model.run import Order
from flybridge.model.task import Task
from flybridge.model.workflow import Workflow
from flybridge_tui.dashboard.state.agent_tree import AgentTree
from flybridge_tui.dashboard.state.cards import Cards
from flybridge_tui.dashboard.state.host_waits import HostWait
from flybridge_tui.dashboard.state.lanes import Lanes
from flybridge_tui.dashboard.state.observed import ObservedWork
from flybridge_tui.dashboard.state.task_tree import TaskTree, lay_out
from flybridge_tui.dashboard.state.view import WHOLE_TREE, View


@dataclass(frozen=True)
class Picture:
    view: View = field(default_factory=View)
    commit: int = 0  # the commit that is shown
    head: int = 0  # the board's last commit
    past: object = None  # changes when earlier commits are rewritten, as by an erasure
    now: float = 0.0
    trouble: str = ""  # why the picture may be out of date

    cards: Cards = field(default_factory=Cards)
    observed: ObservedWork = field(default_factory=ObservedWork)
    task_tree: TaskTree = field(default_factory=lambda: lay_out({}))
    critical_path: frozenset[int] = frozenset()
    workflow: Workflow | None = None  # the one chosen, or else the only one with tasks
    task: Task | None = None  # the selected one
    task_events: list[Event] = field(default_factory=list)
    superseded: dict[int, int] = field(default_factory=dict)  # the successor of each of its superseded decisions
    subject: int | str | None = None  # the task or the agent whose changes and effort are shown
    effort: Effort | None = None  # of the subject

    agent_tree: AgentTree = field(default_factory=lambda: AgentTree([], 0))
    spent_today: Effort | None = None  # by all agents since midnight, also those that have ended
    budgets: list[Use] = field(default_factory=list)

    lanes: Lanes = field(default_factory=dict)
    recent: list[Event] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)  # the same, or those that pass the timeline's filter
    messages: dict[int, Message] = field(default_factory=dict)  # of these events, and of the queue
    conversation: list[Message] = field(default_factory=list)
    queue: list[Need] = field(default_factory=list)  # what needs the person, and then what is ready to review
    alerts: dict[int, Alert] = field(default_factory=dict)
    host_waits: dict[int, HostWait] = field(default_factory=dict)
    order: Order | None = None  # the options of the `run --ready` that is at work, if one is
    unread_transcripts: int = 0  # how many transcripts are still being read, and so are missing from the totals
    prompt_trouble: str = ""  # why no prompt can be answered
    hosts_behind: list[str] | None = None  # hosts whose set-up needs `init` again; None until that is known

    def host_wait(self, need: Need | None) -> HostWait | None:
        """Return the host's prompt or question behind this need, if the need is of such a kind."""
        if need and need.source == "wait":
            return self.host_waits.get(need.id)
        return None

    @property
    def needs(self) -> list[Need]:
        return pressing(self.queue)

    @property
    def to_review(self) -> list[Need]:
        return ready_to_review(self.queue)

    @property
    def questions(self) -> frozenset[int]:
        """Return the message ids of the open questions."""
        return frozenset(need.id for need in self.needs if need.kind == "question")

    @property
    def live(self) -> bool:
        """True if this shows the present, and not a replay."""
        return self.view.commit is None

    @property
    def diff_subject(self) -> int | str | None:
        if self.view.whole_tree and self.live:
            return WHOLE_TREE
        return self.subject

    def card(self, task_id: int | None) -> Card | None:
        if task_id is None:
            return None
        return self.cards.by_id.get(task_id)
