"""Stopping a shell command that would discard others' uncommitted lines, until the person has answered.

A failure before the loss is known lets the command run. From then on, only a yes lets it run.
"""

from __future__ import annotations

import os
import threading
from contextlib import contextmanager

from flybridge.authorship import call_events
from flybridge.guard.rehearsal import Rehearsal
from flybridge.hooks import guard_advice
from flybridge.hosts.step import Answer, HostRequest
from flybridge.store import location
from flybridge.store.live import signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from flybridge.guard.loss import Loss
    from flybridge.hooks.hook_run import HookRun
    from flybridge.hosts.step import ToolCall, Verdict

_HEARTBEAT_SECONDS = 1


def loss_from(run: HookRun, call: ToolCall, agents: Sequence[str]) -> Loss | None:
    """Return what the call would take from others, or None if the person need not be asked.

    `agents` are those whose call it may be. Siblings whose lines it would commit get their notice here.
    """
    assert call.effects
    try:
        with _heartbeat(run):
            rehearsal = Rehearsal(run.board, location.main_checkout(run.checkout()), call.effects.steps)
            if not (rehearsal.loses_anything or rehearsal.commits_anything):
                return None
            from flybridge.guard import assessment
            from flybridge.hooks import hook_handler

            store = hook_handler.open_store(run.board, run.step)
            if rehearsal.loses_anything and store.settings().ask_before_discard:  # noqa: SIM102
                if loss := assessment.loss_from(store, rehearsal, agents):
                    return loss
            if rehearsal.commits_anything and run.step.agent:
                assessment.tell_of_commit(store, rehearsal, run.step.agent)
    except Exception as error:
        run.record_failure(error)
    return None


def ask(run: HookRun, call: ToolCall, agents: Sequence[str], loss: Loss, deadline: float) -> Answer:
    """Put the loss to the person. Return an empty answer for a yes, and else a refusal or a question for the host."""
    try:
        with _heartbeat(run):
            answer = _ask(run, call, agents, loss, deadline)
        if answer.question:
            guard_advice.keep(run, call, loss.explanation())
    except (Exception, KeyboardInterrupt) as error:
        answer = Answer(refusal=loss.refusal())
        if isinstance(error, Exception):
            run.record_failure(error)
    for agent in agents:
        try:
            if answer.refusal:
                call_events.denied(run.board, agent, call.key)
            elif answer.question:
                call_events.handed_to_host(run.board, agent, call.key)
            else:
                call_events.allowed(run.board, agent, call.key)
        except Exception as error:
            run.record_failure(error)
    return answer


def _ask(run: HookRun, call: ToolCall, agents: Sequence[str], loss: Loss, deadline: float) -> Answer:
    from flybridge.hooks import hook_handler
    from flybridge.hosts import request_parts
    from flybridge.prompts import prompt_client

    step = run.step
    for agent in agents:
        call_events.asked(run.board, agent, call.key, is_held=True)
    process = hook_handler.host_process(run.board, step)
    host_can_ask = location.UNATTENDED_VARIABLE not in os.environ and run.hooks.can_ask(step, process)
    if host_can_ask and run.hooks.relays_prompts:
        return Answer(question=loss.warning())
    request = HostRequest("permission", call.tool, request_parts.parts_of(call.arguments))
    request.warn(loss.warning())
    request.has_no_dialog = not host_can_ask
    verdicts: list[Verdict] = []
    prompt_client.put_to_person(run.board, step, request, deadline, verdicts.append)
    if not verdicts:
        hook_handler.note_unanswered(run.board, step, request)
        if host_can_ask:
            return Answer(question=loss.warning())
        return Answer(refusal=loss.refusal())
    if not verdicts[0].allows:
        verdicts[0].advice = loss.explanation()
        return Answer(refusal=request_parts.denial_text(verdicts[0]))
    if (signal := signals.read_signal(run.board, step.agent or step.session)) and signal["control"]:
        return Answer(refusal=f"[Flybridge] This was not run: the agent was {signal['control']} while it waited.")
    return Answer()


@contextmanager
def _heartbeat(run: HookRun) -> Iterator[None]:
    """Print empty lines meanwhile, for a host that takes a silent hook to hang and then runs the call."""
    if not run.hooks.needs_heartbeat:
        yield
        return
    done = threading.Event()

    def beat() -> None:
        while not done.wait(_HEARTBEAT_SECONDS):
            print(flush=True)

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
