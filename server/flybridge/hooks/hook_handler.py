"""A hook's answer when the board is needed: an agent comes or goes, or something waits for it."""

import os

from flybridge.board import messages, standing_rules
from flybridge.board.agents import agent_controls, turns, waits
from flybridge.board.agents.registration import HostIdentity
from flybridge.board.agents.turns import Progress
from flybridge.board.caller import Caller
from flybridge.hosts.host import HELD_BACK, Host
from flybridge.hosts.step import Answer, Ask, Origin, Step
from flybridge.masking import masked
from flybridge.model.agent import Agent
from flybridge.model.errors import BudgetExceededError
from flybridge.model.message import Message, render
from flybridge.model.waits import Process, Request
from flybridge.repo.checkout import branch_of
from flybridge.sessions import host_events
from flybridge.sessions.host_events import Sighting
from flybridge.store.folder import Folder
from flybridge.store.live import processes, signals
from flybridge.store.location import TOKEN_VARIABLE
from flybridge.store.store import Store

_LOCK_SECONDS = 5  # the host, and often the person, waits for as long as a hook does
_EVERYDAY_BRANCHES = ("main", "master", "trunk", "develop", "dev", ".invalid")  # the last is HEAD's with reftables


def greeting(agent: Agent) -> str:
    return (
        f"[Flybridge] This agent is \"{agent.name}\" on the project's Flybridge board, which the project's owner "
        "watches. The owner writes to single agents there, and those messages arrive in lines headed [Flybridge]. "
        "Flybridge's send_message tool, with reply_to, acknowledges one."
    )


def answer(host: Host, board: str, step: Step, checkout: str) -> tuple[str, Answer]:
    """The agent's name, if it is on the board, and what to tell it."""
    store = _open(board, step)
    step.prompt, step.words = masked(step.prompt), masked(step.words)  # before they are cut, or a name is made of them
    known = store.read().find_agent(step.agent)
    if step.moment in ("finish", "fail", "interrupt", "compacting", "compacted", "end") and known is None:
        return "", Answer()  # a host's own errands, such as a summary, finish without having started
    if step.moment == "end":
        if step.clears:
            signals.note_clear(board, step.clears, step.agent)
        else:
            host_events.end_session(store, step.agent)
        return "", Answer()
    agent = host_events.note(Caller.upkeep(store), _sighting(host, board, step, checkout, known))
    caller = Caller(store, agent.name)
    _follow_work(caller, step)
    match step.moment:
        case "start":
            if not step.is_root and agent.taskless:
                _begin_work(caller)
            return agent.name, Answer(context=f"{greeting(agent)}\n{_plain_mail(caller)}".strip())
        case "before":
            told = _before_call(host, step, caller, agent)
            if step.ask and not told.refusal:
                _note_prompt(store, step, step.ask)
            return agent.name, told
        case "ask" if step.ask:
            _note_prompt(store, step, step.ask)
        case "fail":
            turns.failed(Caller.upkeep(store), agent.name, step.words)
        case "interrupt":
            turns.interrupted(Caller.upkeep(store), agent.name)
        case "finish":
            mail = host_events.finish(store, agent, is_root=step.is_root, words=step.words, takes_mail=step.takes_mail)
            return agent.name, Answer(refusal=f"{HELD_BACK}\n{render(mail)}" if mail else "")
        case "prompt" | "after" if step.takes_mail:
            return agent.name, Answer(context=_plain_mail(caller))
    return agent.name, Answer()


def control_on_record(board: str, step: Step) -> str:
    """For a hook that has no signal, on a board that takes no writes."""
    agent = _open(board, step).read().find_agent(step.agent)
    return agent.control or "" if agent else ""


def waking_mail(board: str, step: Step) -> str:
    return render(host_events.wake(_open(board, step), step.agent))


def _open(board: str, step: Step) -> Store:
    """Never closed: closing makes a backup, which servers do too, and no agent should wait for."""
    return Store(Folder.find(board, cwd=step.cwd), patience=_LOCK_SECONDS)


def _begin_work(caller: Caller) -> None:
    from flybridge.sessions import observed_tasks  # with git and the weave, which mail alone does not need

    observed_tasks.begin(caller)


def _follow_work(caller: Caller, step: Step) -> None:
    if step.alone or (step.child and step.moment == "after"):
        from flybridge.sessions import observed_tasks

        observed_tasks.wind_up(caller.store)
    for plan in step.plans:
        from flybridge.sessions import todos

        todos.mirror(caller, plan.owner, [todos.Item(*item) for item in plan.items], whole=plan.whole)


def _sighting(host: Host, board: str, step: Step, checkout: str, known: Agent | None) -> Sighting:
    is_settled = bool(known and known.checkout)
    origin = Origin(final=False) if is_settled else host.origin(step)
    if known is None and step.is_root:
        origin.description = _telling_branch(checkout)
    elif known is None:
        origin.parent = (
            signals.take_spawn(board, step.session, origin.parent if origin.final else None) or origin.parent
        )
    # Until it has a checkout, every hook comes here, so that what the host had yet to write down is not missed.
    too_early = not (is_settled or origin.final) and step.moment in ("start", "prompt")
    return Sighting(
        _identity(host, step.agent, origin),
        origin_is_final=origin.final,
        checkout=None if too_early else checkout,
        awaits_prompt=step.is_root and step.moment == "start",
        at_work=step.moment in ("prompt", "before"),
        prompted_by_person=step.by_person or _was_prompted_since_stop(host, step, known),
        prompt_id=step.prompt_id,
        earlier_id="" if known else _earlier_id(board, step),
        alone=step.alone,
        ended_child=step.child if step.moment == "after" else "",
        prompt=step.prompt,
        transcript=host.transcript_of(step, step.agent),
        window=host.window_in(step),
        process=_process(host, step) if step.is_root and step.moment in ("start", "prompt") else None,
        wakeable=step.is_root and step.moment in ("finish", "fail", "interrupt") and host.can_be_woken(step),
        progress=_progress(host, step),
        lost_context=step.lost_context,
    )


def _identity(host: Host, agent: str, origin: Origin) -> HostIdentity:
    return HostIdentity(host.name, agent, origin.parent, masked(origin.description))


def _earlier_id(board: str, step: Step) -> str:
    if step.clears:
        return signals.take_clear(board, step.clears) or ""
    return os.environ.get(TOKEN_VARIABLE, "") if step.is_root else ""


def _process(host: Host, step: Step) -> Process | None:
    if not (found := processes.of_host(host.is_program, step.cwd)):
        return None
    process, words = found
    return process.model_copy(
        update={"headless": host.is_headless(words), "status_file": host.status_file(process.pid)}
    )


def _progress(host: Host, step: Step) -> Progress | None:
    match step.moment:
        case "prompt" | "compacting" | "compacted":
            return Progress(step.moment)
        case "start":
            return Progress("compacted")  # which is how Claude Code tells of that
        case "before":
            return Progress("call", batches=host.ends_batches)
        case "after" | "allowed":
            return Progress("result", step.use.key if step.use else "")
        case _:
            return None


def note_held_prompt(board: str, step: Step, ask: Ask) -> None:
    """Of a hook that waits for a dashboard to open."""
    waits.prompted(Caller.upkeep(_open(board, step)), Request.model_validate(ask.request(step)), held=True)


def _note_prompt(store: Store, step: Step, ask: Ask) -> None:
    waits.prompted(Caller.upkeep(store), Request.model_validate(ask.request(step)), held=False)


def _telling_branch(checkout: str) -> str:
    branch = branch_of(checkout).rpartition("/")[2]
    return "" if branch in _EVERYDAY_BRANCHES else branch


def _was_prompted_since_stop(host: Host, step: Step, known: Agent | None) -> bool:
    if known and known.prompt_since_stop and step.moment in ("before", "finish"):
        return host.was_typed(step, known.prompt_since_stop)
    return False


def _before_call(host: Host, step: Step, caller: Caller, agent: Agent) -> Answer:
    effect = step.use.effect if step.use else None
    if agent.control == "stopped" and effect == "board":
        return Answer()  # the server refuses all but its mail and its words to the person
    if agent.control:
        agent_controls.note_told(caller, agent)
        return Answer(refusal=agent_controls.REFUSALS[agent.control])
    if redirects := messages.deliver(caller, "hook", _is_redirect):
        return Answer(refusal=f"{agent_controls.REDIRECTED}\n{render(redirects)}")
    if agent.taskless and step.use and not step.use.only_looks:
        _begin_work(caller)
    try:
        for_child = _spawn(host, step, caller, agent) if effect == "spawns" else ""
    except BudgetExceededError as refusal:
        return Answer(refusal=f"[Flybridge] {refusal.code}: {refusal}")
    return Answer(context=_plain_mail(caller) if host.mail_before_tool else "", for_child=for_child)


def _spawn(host: Host, step: Step, caller: Caller, parent: Agent) -> str:
    """Returns the child's greeting, if it is to go into its prompt."""
    seen = None
    if step.child:
        origin = host.child_origin(step)
        seen = Sighting(
            _identity(host, step.child, origin),
            checkout=parent.checkout,
            prompt=masked(origin.prompt),
            transcript=host.transcript_of(step, step.child),
        )
    child = host_events.admit_spawn(caller, step.session, seen)
    if child and child.taskless:
        _begin_work(Caller(caller.store, child.name))
    return f"{greeting(child)}\n{standing_rules.news(Caller(caller.store, child.name))}".strip() if child else ""


def _plain_mail(caller: Caller) -> str:
    """With news of the rules. A redirect stays, to refuse the next call."""
    news = standing_rules.news(caller)
    mail = messages.deliver(caller, "hook", lambda mail: not _is_redirect(mail), beside=news)
    return "\n".join(filter(None, [news, render(mail)]))


def _is_redirect(message: Message) -> bool:
    return message.kind == "redirect"
