"""Keeping the guard's advice while a host asks the person, and giving it to the agent if the command does not run.

No hook can word a host's own rejection, and some hosts tell of none. So the advice waits for the agent's next step.
"""

from __future__ import annotations

from flybridge.authorship import calls
from flybridge.store.live import signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.hooks.hook_run import HookRun
    from flybridge.hosts.step import ToolCall

_LEAD = "[Flybridge] A command of yours needed a yes from the project's owner, and was declined or cut short."


def keep(run: HookRun, call: ToolCall, text: str) -> None:
    """Keep the advice about a call that the host is about to put to the person."""
    if agent := run.step.agent:
        kept = signals.kept_advice(run.board, agent)
        signals.keep_advice(run.board, agent, kept | {call.key: {"id": call.id, "text": text}})


def take_for_prompt(run: HookRun) -> str:
    """Return the advice about the call whose prompt has just been answered, or "", and forget it."""
    step = run.step
    kept = signals.kept_advice(run.board, step.agent)
    if not (step.call and step.call.key in kept):
        return ""
    advice = kept.pop(step.call.key)
    signals.keep_advice(run.board, step.agent, kept)
    return advice["text"]


def take_due(run: HookRun) -> str:
    """Return the advice about calls that are over and were not seen to run, or "". Forget that about all that are over.

    The step's calls must have been closed first.
    """
    step = run.step
    if step.moment == "allowed":
        take_for_prompt(run)
    if step.moment not in ("after", "prompt") or not (kept := signals.kept_advice(run.board, step.agent)):
        return ""
    awaited = {call.key for call in calls.awaited(run.board, step.agent)}
    over = [key for key in kept if key not in awaited]
    declined = [key for key in over if not _has_run(run, kept[key]["id"], key)]
    texts = []
    for key in over:
        if key not in declined:
            del kept[key]
        elif step.takes_mail:
            texts.append(f"{_LEAD}\n{kept.pop(key)['text']}")
    signals.keep_advice(run.board, step.agent, kept)
    return "\n".join(texts)


def _has_run(run: HookRun, call_id: str, key: str) -> bool:
    """True if the step reports the end of this call, and no refusal of it."""
    step = run.step
    if step.moment != "after" or run.hooks.was_refused(step, key):
        return False
    if step.call:
        return step.call.id == call_id or step.call.key == key
    return not run.hooks.batch_omits(step, call_id, key)
