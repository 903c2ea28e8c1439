"""Working out what to tell the agent. Its signal file settles a routine step, and `hook_handler` any other."""

from __future__ import annotations

import re
import time

from flybridge.hooks import board_guard, call_tracking, guard_advice
from flybridge.hosts.step import Answer
from flybridge.store.live import activity, signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.hooks.hook_run import HookRun
    from flybridge.hosts.step import ToolCall


def answer_step(run: HookRun, deadline: float) -> Answer:
    """Note the step, and return what to tell its agent. A paused agent's call waits here until the deadline."""
    step = run.step
    if not step.agent:
        return _answer_for_suspects(run, deadline)
    if step.moment == "before":
        run.wait_while_paused([step.agent], deadline)
    call_tracking.close_calls(run, step.agent)
    signal, checkout = signals.read_signal(run.board, step.agent), run.checkout()
    if signal and _is_routine(run, signal, checkout):
        name, answer = signal["name"], Answer()
    else:
        name, answer = _ask_the_board(run, signal, checkout)
    if not name:
        return answer
    if step.moment == "before" and step.call and not answer.refusal:
        number = _record_call(run, step.call, name)
        return _open_or_stop(run, [step.agent], answer, checkout, deadline, number)
    if advice := guard_advice.take_due(run):
        answer.context = f"{advice}\n{answer.context}".strip()
    activity.touch(run.board, name, time.time())
    return answer


def _open_or_stop(
    run: HookRun, agents: list[str], answer: Answer, checkout: str, deadline: float, number: int = 0
) -> Answer:
    """Open the step's call for these agents, and return `answer` unless the guard stops the call."""
    call, loss = run.step.call, None
    if call and _concerns_the_guard(run, call):
        from flybridge.hooks import discard_guard

        loss = discard_guard.loss_from(run, call, agents)
    for agent in agents:
        call_tracking.open_call(run, agent, checkout, number, loss)
    if not (call and loss):
        return answer
    told = discard_guard.ask(run, call, agents, loss, deadline)
    if told.refusal:  # the mail in the context already counts as delivered
        return Answer(refusal=f"{told.refusal}\n\n{answer.context}".strip())
    answer.question = told.question
    return answer


def _concerns_the_guard(run: HookRun, call: ToolCall) -> bool:
    """True if the call's command can discard uncommitted lines, or commits while another agent is at work."""
    if not (effects := call.effects):
        return False
    if effects.may_discard or not effects.commits:
        return effects.may_discard
    return sum(signal["presence"] == "active" for signal in signals.every_signal(run.board).values()) > 1


def _is_routine(run: HookRun, signal: signals.Signal, checkout: str) -> bool:
    """True if the board has nothing to learn from this step, and nothing to say."""
    step = run.step
    if step.moment not in ("before", "after") or step.child or (step.call and step.call.effect == "spawns"):
        return False
    if step.request or signal["held_up"]:
        return False
    if not signal["hooks"] or signal["checkout"] != checkout or signal["presence"] not in ("active", "idle"):
        return False
    if step.moment == "after":
        return not (signal["mail"] or step.todo_updates)
    if signal["taskless"] and step.call and not step.call.only_looks:
        return False
    may_deliver = run.hooks.mail_before_tool or bool(run.hooks.context_room.altered)
    has_mail = signal["redirect"] or (signal["mail"] and may_deliver)
    return not (has_mail or signal["control"]) and signal["presence"] == "active"


def _ask_the_board(run: HookRun, signal: signals.Signal | None, checkout: str) -> tuple[str, Answer]:
    """Return the agent's name and the board's answer. If that raises, the call will run, so it is noted as open."""
    try:
        return _board_answer_or_refusal(run, signal, checkout)
    except Exception:
        if run.step.moment == "before":  # the call's changes must have an author
            call_tracking.open_call(run, run.step.agent, checkout)
        raise


def _board_answer_or_refusal(run: HookRun, signal: signals.Signal | None, checkout: str) -> tuple[str, Answer]:
    """Return what `hook_handler.answer` does. If that fails, still refuse the call of a paused or stopped agent."""
    from flybridge.hooks import hook_handler

    try:
        return hook_handler.answer(run.hooks, run.board, run.step, checkout)
    except Exception as error:
        if run.step.moment != "before":
            raise
        if signal:
            control = signal["control"]
        else:
            control = hook_handler.control_on_record(run.board, run.step)
        if not control:
            raise
        run.record_failure(error)
        return "", _refusal(control)


def _answer_for_suspects(run: HookRun, deadline: float) -> Answer:
    """Answer a step that may be any of several agents'. It gets no mail, and is held only if all of them are."""
    step = run.step
    if not step.suspects:
        raise ValueError("The payload names no agent.")
    if step.moment != "before":
        for agent in step.suspects:
            call_tracking.close_calls(run, agent)
        return Answer()
    run.wait_while_paused(step.suspects, deadline)
    known = [signal for agent in step.suspects if (signal := signals.read_signal(run.board, agent))]
    if len(known) == len(step.suspects) and all(signal["control"] for signal in known):
        return _refusal(known[0]["control"])
    return _open_or_stop(run, step.suspects, Answer(), run.checkout(), deadline)


def _record_call(run: HookRun, call: ToolCall, name: str) -> int:
    """Add a call that is about to run to the activity of the agent with this name, and return its number there."""
    now = time.time()
    number = activity.record_call(run.board, name, now, call.tool, _masked_target(call.target), call.id)
    board_guard.note_task_files(call, run.board, name, now)
    if call.effect == "board":
        run.hooks.announce_mcp_call(run.step, run.board)
    return number


def _masked_target(target: str) -> str:
    """Return the target with secrets masked. Masking is slow to load, so it runs only if a word is long enough."""
    if re.search(r"[a-zA-Z0-9]{20}", target):
        from flybridge.masking import masked

        return masked(target)
    return target


def _refusal(control: str) -> Answer:
    from flybridge.board.agents.agent_controls import REFUSALS

    return Answer(refusal=REFUSALS["stopped" if control == "stopped" else "paused"])
