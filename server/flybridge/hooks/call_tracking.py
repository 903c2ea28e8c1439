"""Telling `authorship` when tool calls open, wait for permission and close, so that it knows who changed which line."""

from __future__ import annotations

from flybridge.authorship import call_events, calls
from flybridge.store.live import signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from flybridge.guard.loss import Loss
    from flybridge.hooks.hook_run import HookRun
    from flybridge.hosts.step import ToolCall

_BETWEEN_TURNS = ("finish", "fail", "interrupt", "end")  # a call that is open then will never return


def open_call(run: HookRun, agent: str, checkout: str, number: int = 0, loss: Loss | None = None) -> None:
    """Note that the step's call, if it has one, is about to run for this agent.

    `number` is 0 if it is not known. `loss` is what the guard asks the person about.
    """
    if call := run.step.call:
        _try(run, lambda: _open(run, call, agent, checkout, number, loss))


def close_calls(run: HookRun, agent: str) -> None:
    """Note what the step says about the agent's open calls: that they returned, were allowed or were abandoned."""
    step, board = run.step, run.board
    if step.moment == "after":
        _try(run, lambda: _note_returns(run, agent))
    elif step.moment == "allowed" and (call := step.call):  # in the host's own dialog
        _try(run, lambda: call_events.allowed(board, agent, call.key))
    elif step.moment == "prompt":
        _try(run, lambda: _note_prompt(run, agent))
    elif step.moment == "before" and step.turn:
        _try(run, lambda: _abandon_earlier_turns(run, agent))
    elif step.moment in _BETWEEN_TURNS:
        _try(run, lambda: call_events.closed(board, calls.of_agent(board, agent), "abandoned"))


def note_prompt_opened(run: HookRun, *, is_held: bool) -> None:
    """Note that the step's call waits for permission. `is_held` is true if the host shows no dialog meanwhile."""
    if key := _prompted_key(run):
        _try(run, lambda: call_events.asked(run.board, run.step.agent, key, is_held=is_held))


def note_prompt_allowed(run: HookRun) -> None:
    if key := _prompted_key(run):
        _try(run, lambda: call_events.allowed(run.board, run.step.agent, key))


def note_prompt_denied(run: HookRun) -> None:
    if key := _prompted_key(run):
        _try(run, lambda: call_events.denied(run.board, run.step.agent, key))


def note_prompt_handed_to_host(run: HookRun) -> None:
    if key := _prompted_key(run):
        _try(run, lambda: call_events.handed_to_host(run.board, run.step.agent, key))


def warning_for_prompt(run: HookRun) -> str:
    """Return the guard's warning about the call that the step's prompt is about, or ""."""
    key = _prompted_key(run)
    alike = [call for call in calls.awaited(run.board, run.step.agent) if key and call.key == key]
    return alike[-1].warning if alike else ""


def _prompted_key(run: HookRun) -> str:
    """Return the key of the open call that the step's prompt is about, or "" if it is about none."""
    if run.step.moment == "ask" and run.step.call:
        return run.step.call.key
    return ""


def _try(run: HookRun, note: Callable[[], None]) -> None:
    """Run `note`, and only log its failure: prompts, mail and stops must get through whatever is wrong with git."""
    try:
        note()
    except Exception as error:
        run.record_failure(error)


def _open(run: HookRun, call: ToolCall, agent: str, checkout: str, number: int, loss: Loss | None) -> None:
    record = calls.Call(agent, call.id, call.key)
    record.number, record.turn = number, run.step.turn
    if loss:
        record.warning = loss.warning()
        record.warned_files, record.warned_lines = sorted(loss.files), loss.lines.total()
    if call.effect in ("edits", "anything") and not call.only_looks:
        from flybridge.hooks import call_reach

        record.reach = call_reach.reach_of(run.hooks, call, checkout, agent, signals.read_signal(run.board, agent))
        record.in_background = call.in_background or bool(call.effects and call.effects.in_background)
    call_events.opened(run.board, record, host_tells_every_end=run.hooks.reports_every_call_end)


def _note_prompt(run: HookRun, agent: str) -> None:
    """Abandon the calls that an earlier turn has left open. A prompt that is queued in mid-turn ends nothing."""
    records = calls.of_agent(run.board, agent)
    left_open = [record for record in records if not _is_of_running_turn(run, record)]
    run.step.is_queued = len(left_open) < len(records)
    call_events.closed(run.board, left_open, "abandoned")


def _is_of_running_turn(run: HookRun, record: calls.Call) -> bool:
    """True if the turn of this open call is known to go on."""
    if run.step.turn:
        return record.turn == run.step.turn
    return run.hooks.reports_every_turn_end


def _abandon_earlier_turns(run: HookRun, agent: str) -> None:
    """Abandon the calls of a turn that was cut short for a queued prompt, of which no hook tells a second time."""
    if left_open := [record for record in calls.awaited(run.board, agent) if record.turn not in ("", run.step.turn)]:
        run.step.begins_turn = True
        call_events.closed(run.board, left_open, "abandoned")


def _note_returns(run: HookRun, agent: str) -> None:
    """Close the call that has returned or, if the event names none, the whole batch."""
    records = calls.of_agent(run.board, agent)
    returning = [record for record in records if not record.has_returned]
    if call := run.step.call:
        same_id = [record for record in records if record.id == call.id]
        # A host that gives calls no id may word their arguments anew, so that only the key is the same.
        same_key = [record for record in returning if record.key == call.key]
        returning = (same_id or same_key)[:1]
    for record in returning:
        if record.reach and run.hooks.went_to_background(run.step, record.key):
            record.in_background = True
    call_events.returned(run.board, {record: _outcome_of(run, record) for record in returning})


def _outcome_of(run: HookRun, record: calls.Call) -> calls.Outcome:
    if record.reach and run.hooks.batch_omits(run.step, record.id, record.key):
        return "abandoned"
    if record.reach and run.hooks.was_refused(run.step, record.key):
        return "refused"
    return "ended"
