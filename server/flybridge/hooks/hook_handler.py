"""Handling a step that needs the board: an agent comes or goes, or something waits for it."""

import os
from functools import partial

from flybridge.board import own_messages, standing_rules
from flybridge.board.agents import agent_controls, turns, waits
from flybridge.board.agents.registration import HostIdentity
from flybridge.board.agents.turns import Progress
from flybridge.board.caller import Caller
from flybridge.hooks import mail
from flybridge.hosts.host_hooks import HostHooks
from flybridge.hosts.step import HELD_BACK, Answer, HostRequest, Origin, Step
from flybridge.masking import masked
from flybridge.model.agent import Agent
from flybridge.model.errors import BudgetExceededError
from flybridge.model.jobs import Job
from flybridge.model.message import render
from flybridge.model.waits import Process, Request
from flybridge.repo.checkout import branch_of
from flybridge.sessions import host_events, turn_ends
from flybridge.sessions.host_events import Sighting
from flybridge.sessions.turn_ends import Finish
from flybridge.store.folder import Folder
from flybridge.store.live import processes, signals
from flybridge.store.location import TOKEN_VARIABLE
from flybridge.store.store import Store

_LOCK_SECONDS = 5  # the host, and often the person, waits for as long as a hook does
_EVERYDAY_BRANCHES = ("main", "master", "trunk", "develop", "dev", ".invalid")  # the last is HEAD's with reftables


def greeting(agent: Agent) -> str:
    """Return what a new agent is told about its name and about messages."""
    return (
        f"[Flybridge] This agent is \"{agent.name}\" on the project's Flybridge board, which the project's owner "
        "watches. The owner writes to single agents there, and those messages arrive in lines headed [Flybridge]. "
        "Flybridge's send_message tool, with reply_to, acknowledges one."
    )


def answer(hooks: HostHooks, board: str, step: Step, checkout: str) -> tuple[str, Answer]:
    """Tell the board of the step. Return the agent's name, or "" if it is not on the board, and what to tell it."""
    store = open_store(board, step)
    # Secrets are masked before these texts are cut, or a name is made of them.
    step.prompt, step.closing_words = masked(step.prompt), masked(step.closing_words)
    known = store.read().find_agent(step.agent)
    if step.moment in ("finish", "fail", "interrupt", "compacting", "compacted", "end") and known is None:
        return "", Answer()  # a host's own errands, such as a summary, finish without having started
    if step.moment == "end":
        if step.clear_key:
            signals.note_clear(board, step.clear_key, step.agent)
        else:
            host_events.end_session(store, step.agent)
        return "", Answer()
    own_message = None
    if known and step.moment == "prompt" and step.is_root:
        own_message = own_messages.note_prompt(Caller(store, known.name), masked(step.whole_prompt))
    if own_message:
        step.prompt = own_message.text  # without the escapes with which it was typed
    seen = _sighting(hooks, board, step, checkout, known)._replace(is_message=own_message is not None)
    agent = host_events.note(Caller.upkeep(store), seen)
    caller = Caller(store, agent.name)
    _update_observed_work(caller, step)
    match step.moment:
        case "start":
            if not step.is_root and agent.taskless:
                _begin_observed_task(caller)
            if known and not (step.is_root or step.lost_context):  # a host may drop the context of a later start
                return agent.name, Answer()
            return agent.name, Answer(context=mail.as_context(hooks, step, caller, greeting(agent)))
        case "before":
            told = _before_call(hooks, step, caller, agent)
            if step.request and not told.refusal:
                _note_prompt(store, step, step.request)
            return agent.name, told
        case "ask" if step.request:
            _note_prompt(store, step, step.request)
        case "fail":
            turns.failed(Caller.upkeep(store), agent.name, step.closing_words)
        case "interrupt":
            turns.interrupted(Caller.upkeep(store), agent.name)
        case "finish":
            if held_for := turn_ends.finish(store, agent, _finish_told(hooks, step)):
                return agent.name, Answer(refusal=f"{HELD_BACK}\n{held_for}")
        case "prompt" if known is None and step.may_be_first:
            return agent.name, Answer(context=mail.as_context(hooks, step, caller, greeting(agent)))
        case "prompt" | "after" if step.takes_mail:
            return agent.name, Answer(context=mail.as_context(hooks, step, caller, mail.about_prompt(own_message)))
    return agent.name, Answer()


def control_on_record(board: str, step: Step) -> str:
    """Return "paused", "stopped" or "" for the step's agent. This only reads, so it works if commits fail."""
    agent = open_store(board, step).read().find_agent(step.agent)
    if agent and agent.control:
        return agent.control
    return ""


def waking_mail(hooks: HostHooks, board: str, step: Step) -> str:
    """Deliver the mail for which the step's idle agent is woken, and return its text. Return "" if there is none."""
    return render(turn_ends.wake(open_store(board, step), step.agent, hooks.refusal_room))


def open_store(board: str, step: Step) -> Store:
    """Open the store. It is never closed, since closing makes a backup, for which no agent should wait."""
    return Store(Folder.find(board, cwd=step.cwd), patience=_LOCK_SECONDS)


def _begin_observed_task(caller: Caller) -> None:
    """Begin an observed task for an agent that works without a task."""
    from flybridge.sessions import observed_tasks  # with git and the weave, which mail alone does not need

    observed_tasks.begin(caller)


def _update_observed_work(caller: Caller, step: Step) -> None:
    """Finish the observed tasks of sub-agents that have ended, and copy changed to-do lists to the board."""
    if step.alone or (step.child and step.moment == "after"):
        from flybridge.sessions import observed_tasks

        observed_tasks.wind_up(caller.store)
    for update in step.todo_updates:
        from flybridge.sessions import todos

        todos.mirror(caller, update.owner, [todos.Item(*item) for item in update.items], whole=update.whole)


def _sighting(hooks: HostHooks, board: str, step: Step, checkout: str, known: Agent | None) -> Sighting:
    """Return all that the step shows about its agent. `known` is the agent's record, if it has one."""
    is_settled = bool(known and known.checkout)
    if is_settled:
        origin = Origin(final=False)
    else:
        origin = hooks.origin(step)
    if known is None and step.is_root:
        origin.description = _feature_branch(checkout)
    elif known is None:
        certain_parent = origin.parent if origin.final else None
        origin.parent = signals.take_spawn(board, step.session, certain_parent) or origin.parent
    # Until it has a checkout, every hook comes here, so that what the host had yet to write down is not missed.
    too_early = not (is_settled or origin.final) and step.moment in ("start", "prompt")
    return Sighting(
        _identity(hooks, step.agent, origin),
        origin_is_final=origin.final,
        checkout=None if too_early else checkout,
        awaits_prompt=step.is_root and step.moment == "start",
        at_work=step.moment in ("prompt", "before") or (step.moment == "start" and not step.is_root),
        prompted_by_person=step.by_person or _was_prompted_since_stop(hooks, step, known),
        prompt_id=step.prompt_id,
        earlier_id="" if known else _earlier_id(board, step),
        has_moved=bool(step.moved_from),
        alone=step.alone,
        ended_child=step.child if step.moment == "after" else "",
        prompt=step.prompt or masked(origin.prompt),
        transcript=hooks.transcript_of(step, step.agent),
        window=hooks.context_window(step),
        process=_process(hooks, step),
        wakeable=step.comes_to_rest and hooks.can_be_woken(step),
        progress=_progress(hooks, step),
        lost_context=step.lost_context,
    )


def _finish_told(hooks: HostHooks, step: Step) -> Finish:
    return Finish(
        step.closing_words,
        is_root=step.is_root,
        stays=step.stays,
        follows_hold=step.follows_hold,
        most_holds=hooks.most_holds if step.takes_mail else 0,
        room=hooks.finish_room or hooks.refusal_room,
        jobs=[Job(*job) for job in hooks.running_jobs(step)],
        has_left=partial(hooks.has_left, step),
    )


def _identity(hooks: HostHooks, agent: str, origin: Origin) -> HostIdentity:
    return HostIdentity(hooks.host.name, agent, origin.parent, masked(origin.description))


def _earlier_id(board: str, step: Step) -> str:
    """Return the id under which the board may know a new session: that before a clear or a move, or its token."""
    if step.moved_from:
        return step.moved_from
    if step.clear_key:
        return signals.take_clear(board, step.clear_key) or ""
    if step.is_root:
        return os.environ.get(TOKEN_VARIABLE, "")
    return ""


def _process(hooks: HostHooks, step: Step) -> Process | None:
    """Return the host's process, or None. It is looked up only when a root agent starts or gets a prompt."""
    if not (step.is_root and step.moment in ("start", "prompt")):
        return None
    if not (found := processes.of_host(hooks.is_host_process, step.cwd)):
        return None
    process, command_line = found
    facts = {
        "headless": hooks.is_headless(command_line),
        "skips_tool_hooks": hooks.skips_tool_hooks(command_line),
        "status_file": hooks.status_file(process.pid),
    }
    return process.model_copy(update=facts)


def _progress(hooks: HostHooks, step: Step) -> Progress | None:
    """Return what the step shows about the course of the agent's turn, or None if it shows nothing."""
    match step.moment:
        case "prompt" if step.is_queued:
            return Progress("queued")
        case "before" if step.begins_turn:
            return Progress("prompt")
        case "prompt" | "compacting" | "compacted":
            return Progress(step.moment)
        case "start":
            return Progress("compacted")  # some hosts tell of a compaction's end by starting the session again
        case "before":
            return Progress("call", batches=hooks.reports_every_call_end)
        case "after" | "allowed":
            return Progress("result", step.call.key if step.call else "")
        case _:
            return None


def note_held_prompt(board: str, step: Step, request: HostRequest) -> None:
    """Tell the board of a request whose hook waits for a dashboard to open."""
    waits.prompted(Caller.upkeep(open_store(board, step)), Request.model_validate(request.document(step)), held=True)


def note_unanswered(board: str, step: Step, request: HostRequest) -> None:
    """Tell the board that no dashboard has answered the guard's request. Its host now asks, or else it is over."""
    store = open_store(board, step)
    if request.has_no_dialog:
        waits.withdrawn(Caller.upkeep(store), Request.model_validate(request.document(step)))
    else:
        _note_prompt(store, step, request)


def host_process(board: str, step: Step) -> Process | None:
    """Return the process of the step's host, if the board knows it."""
    root = open_store(board, step).read().find_agent(step.session)
    return root.process if root else None


def _note_prompt(store: Store, step: Step, request: HostRequest) -> None:
    """Tell the board of a request that the host shows in its own dialog."""
    waits.prompted(Caller.upkeep(store), Request.model_validate(request.document(step)), held=False)


def _feature_branch(checkout: str) -> str:
    """Return the last part of the checkout's branch name, or "" for a branch such as `main`."""
    branch = branch_of(checkout).rpartition("/")[2]
    return "" if branch in _EVERYDAY_BRANCHES else branch


def _was_prompted_since_stop(hooks: HostHooks, step: Step, known: Agent | None) -> bool:
    """True if it now turns out that the person typed the prompt that the agent got after it was stopped."""
    if known and known.prompt_since_stop and step.moment in ("before", "finish"):
        return hooks.was_typed(step, known.prompt_since_stop)
    return False


def _before_call(hooks: HostHooks, step: Step, caller: Caller, agent: Agent) -> Answer:
    """Refuse the call for a stop, a pause, a redirect or a budget. Otherwise return the texts that go with it."""
    effect = step.call.effect if step.call else None
    if agent.control == "stopped" and effect == "board":
        return Answer()  # the server refuses all but its mail and its words to the person
    if agent.control:
        agent_controls.note_told(caller, agent)
        return Answer(refusal=agent_controls.REFUSALS[agent.control])
    if reason := mail.as_refusal(hooks, step, caller):
        return Answer(refusal=reason)
    if agent.taskless and step.call and not step.call.only_looks:
        _begin_observed_task(caller)
    told = Answer()
    if effect == "spawns":
        try:
            told.for_child = _admit_child(hooks, step, caller, agent)
        except BudgetExceededError as refusal:
            return Answer(refusal=f"[Flybridge] {refusal.code}: {refusal}")
    if hooks.mail_before_tool:
        told.context = mail.as_context(hooks, step, caller)
    return told


def _admit_child(hooks: HostHooks, step: Step, caller: Caller, parent: Agent) -> str:
    """Let a call start a sub-agent, or raise for a budget. Return the greeting for its prompt, if it gets one there."""
    seen = None
    if step.child:
        origin = hooks.child_origin(step)
        seen = Sighting(
            _identity(hooks, step.child, origin),
            checkout=parent.checkout,
            prompt=masked(origin.prompt),
            transcript=hooks.transcript_of(step, step.child),
        )
    child = host_events.admit_spawn(caller, step.session, seen)
    if not child:
        return ""
    as_child = Caller(caller.store, child.name)
    if child.taskless:
        _begin_observed_task(as_child)
    return f"{greeting(child)}\n{standing_rules.news(as_child)}".strip()
