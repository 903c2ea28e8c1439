"""A hook's visit to the board, when an agent comes or goes or something waits for it."""

from flybridge.actions.agents import budgets, presence, registration, renaming, steering
from flybridge.actions.agents.registration import HostIdentity
from flybridge.actions.caller import Caller
from flybridge.actions.mail import messages
from flybridge.hosts.host import Host
from flybridge.hosts.step import Answer, Origin, Step
from flybridge.model.agent import Agent, name_from
from flybridge.model.errors import BudgetExceededError
from flybridge.model.message import Message, render
from flybridge.store.board import Board
from flybridge.store.folder import Folder
from flybridge.store.json_files import Files
from flybridge.store.live import signals
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

_REDIRECTED = "This call was not run, because the agent was redirected through Flybridge:"
_HELD_BACK = "Mail came through Flybridge before this agent finished. A final report follows it, in full."


def greeting(agent: Agent) -> str:
    return (
        f"[Flybridge] This agent is \"{agent.name}\" on the project's Flybridge board, which the project's owner "
        "watches. The owner writes to single agents there, and those messages arrive in lines headed [Flybridge]. "
        "Flybridge's send_message tool, with reply_to, acknowledges one."
    )


def visit(host: Host, board: str, step: Step, checkout: str) -> tuple[str, Answer]:
    """The agent's name, if it is on the board, and what to tell it."""
    store = _open(board, step)
    if step.moment in ("finish", "end") and store.read().find_agent(step.agent) is None:
        return "", Answer()  # a host's own errands, such as a summary, finish without having started
    return _Visit(host, store, step, checkout).run()


def wake(board: str, step: Step) -> str:
    """The mail for an idle agent, if the person's is among it."""
    store = _open(board, step)
    agent = store.read().agent(step.agent)
    if not _has_urgent_mail(store.read(), agent):
        return ""
    caller = Caller(store, agent.name)
    caller.commit(lambda tx: tx.update(presence.welcome_back(tx, tx.agent(step.agent), ""), presence="active"))
    return render(messages.deliver(caller, "hook"))


def _open(board: str, step: Step) -> Store:
    """Never closed: closing makes a backup, which servers do too, and no agent should wait for."""
    return Store(Folder.find(board, cwd=step.cwd))


def _has_urgent_mail(board: Board, agent: Agent) -> bool:
    return any(message.urgent_for(agent.name) for message in board.inbox(agent.name))


class _Visit:
    def __init__(self, host: Host, store: Store, step: Step, checkout: str) -> None:
        self._host = host
        self._store = store
        self._step = step
        self._checkout = checkout
        self._board = str(store.folder.path)

    def run(self) -> tuple[str, Answer]:
        step = self._step
        if step.moment == "end":
            Caller.upkeep(self._store).commit(lambda tx: _end_with_descendants(tx, tx.agent(step.agent)))
            signals.sweep(self._board)
            return "", Answer()
        agent = self._arrive()
        return agent.name, self._answer(agent)

    def _answer(self, agent: Agent) -> Answer:
        match self._step.moment:
            case "start":
                return Answer(context=f"{greeting(agent)}\n{self._plain_mail(agent)}".strip())
            case "before":
                return self._before(agent)
            case "finish":
                return self._finish(agent)
            case _:
                return Answer(context=self._plain_mail(agent))

    def _arrive(self) -> Agent:
        known = self._store.read().find_agent(self._step.agent)
        origin = None if known and known.checkout else self._origin(is_new=known is None)
        return Caller.upkeep(self._store).commit(lambda tx: self._enter(tx, origin))

    def _origin(self, *, is_new: bool) -> Origin:
        origin = self._host.origin(self._step)
        if is_new and not self._step.is_root:
            spawner = signals.take_spawn(self._board, self._step.session, origin.parent if origin.final else None)
            origin.parent = spawner or origin.parent
        return origin

    def _enter(self, tx: Transaction, origin: Origin | None) -> Agent:
        """Bring the agent's record level with this step."""
        step = self._step
        agent = self._join(tx, step.agent, origin or Origin())
        if origin and origin.final:
            agent = _settle(tx, agent, origin)
        # Until it has a checkout, every hook comes here, so that what the host had yet to write down is not missed.
        if origin is None or origin.final or step.moment not in ("start", "prompt"):
            agent = tx.update(agent, checkout=self._checkout)
        if step.moment in ("prompt", "before"):
            agent = tx.update(agent, presence="active")
        if step.by_person and agent.control == "stopped":
            steering.resume(tx, agent.name)
        if step.alone:
            for child in tx.children(agent.name):
                _end_with_descendants(tx, child)
        if step.moment == "after" and step.child and tx.find_agent(step.child):
            presence.end(tx, step.child)
        if not tx.after:  # nothing will write its signal, which may be lost or behind
            Files(tx.folder, tx).write_signal(agent)
        return tx.agent(agent.name)

    def _join(self, tx: Transaction, host_id: str, origin: Origin) -> Agent:
        identity = HostIdentity(self._host.name, host_id, origin.parent, origin.description)
        is_new = tx.find_agent(host_id) is None
        agent = registration.arrive_from_host(tx, identity, hooks=True)
        awaits_prompt = is_new and self._step.is_root and self._step.moment == "start"
        return tx.update(agent, presence="idle") if awaits_prompt else agent

    def _before(self, agent: Agent) -> Answer:
        use = self._step.use
        if agent.control == "stopped" and use and use.effect == "board":
            return Answer()  # the server refuses all but its mail and its words to the person
        if agent.control:
            return Answer(refusal=steering.REFUSALS[agent.control])
        if redirects := messages.deliver(Caller(self._store, agent.name), "hook", _is_redirect):
            return Answer(refusal=f"{_REDIRECTED}\n{render(redirects)}")
        try:
            for_child = self._spawn(agent) if use and use.effect == "spawns" else ""
        except BudgetExceededError as refusal:
            return Answer(refusal=f"[Flybridge] {refusal.code}: {refusal}")
        return Answer(context=self._plain_mail(agent) if self._host.mail_before_tool else "", for_child=for_child)

    def _spawn(self, parent: Agent) -> str:
        """Returns the child's greeting, if it is to go into its prompt."""
        step = self._step
        presence.refresh(self._store)

        def admit(tx: Transaction) -> str:
            # Under the lock, so that spawns of one batch count each other.
            expected = signals.spawns(self._board, step.session).count(step.agent)
            _check_budgets(tx, parent, expected)
            if step.child:
                child = self._join(tx, step.child, self._host.child_origin(step))
                return greeting(tx.update(child, checkout=self._checkout))
            signals.note_spawn(self._board, step.session, step.agent)
            return ""

        return Caller(self._store, parent.name).commit(admit)

    def _finish(self, agent: Agent) -> Answer:
        def leave_unless_written_to(tx: Transaction) -> bool:
            urgent = _has_urgent_mail(tx, agent)
            if urgent and agent.control != "stopped" and not messages.mail_is_withheld(tx.folder.path):
                return False
            if self._step.is_root:
                tx.update(agent, presence="idle")
            else:
                presence.end(tx, agent.name)
            return True

        caller = Caller(self._store, agent.name)
        while not Caller.upkeep(self._store).commit(leave_unless_written_to):
            if mail := messages.deliver(caller, "hook"):
                return Answer(refusal=f"{_HELD_BACK}\n{render(mail)}")
        return Answer()

    def _plain_mail(self, agent: Agent) -> str:
        """A redirect stays, to refuse the next call."""
        return render(messages.deliver(Caller(self._store, agent.name), "hook", lambda mail: not _is_redirect(mail)))


def _is_redirect(message: Message) -> bool:
    return message.kind == "redirect"


def _settle(tx: Transaction, agent: Agent, origin: Origin) -> Agent:
    """Correct the parent and the name that were guessed before the host had written them down."""
    parent = tx.find_agent(origin.parent or "")
    if parent and not registration.is_under(tx, parent.name, agent.name):
        agent = renaming.move(tx, agent, parent)
    stem = name_from(origin.description)
    if agent.named or not origin.description or agent.name.startswith(stem):
        return agent
    return renaming.rename(tx, agent, registration.free_name(tx, stem), named=False)


def _end_with_descendants(tx: Transaction, agent: Agent) -> None:
    """Agents that joined from a process of their own do not end with this host."""
    for child in tx.children(agent.name):
        _end_with_descendants(tx, child)
    if agent.host_id:
        presence.end(tx, agent.name)


def _check_budgets(tx: Transaction, parent: Agent, expected: int) -> None:
    """Outside a collaboration, only a budget that the person has set holds a host's own sub-agents back."""
    workflow, settings = tx.current_workflow(parent.name), tx.settings
    if not (workflow and workflow.mode == "collaboration"):
        unset = {"depth", "agents", "children"} - settings.budgets.model_fields_set
        lifted = settings.budgets.model_copy(update=dict.fromkeys(unset, float("inf")))
        tx.settings = settings.model_copy(update={"budgets": lifted})
    budgets.check_spawn(tx, parent.name, on_their_way=expected)
