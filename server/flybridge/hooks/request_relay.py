"""Putting a host's request to the person through the dashboards, and passing the verdict on to the host.

This comes before the board is loaded, which would delay the request.
"""

from __future__ import annotations

import os
import time

from flybridge.hooks import call_tracking, guard_advice
from flybridge.prompts import prompt_client
from flybridge.store import location
from flybridge.store.live import signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.hooks.hook_run import HookRun
    from flybridge.hosts.step import HostRequest, Verdict

_RETRY_SECONDS = 0.2  # between looks for a dashboard


def relay(run: HookRun, request: HostRequest, deadline: float) -> bool:
    """Offer the request to the dashboards, and return True if nothing is left for the hook to do.

    If the hook has to go on, `step.request` stays set only if the board has yet to learn of the request.
    """
    step = run.step
    if step.moment == "before" and _will_be_refused(run, deadline):
        step.request = None
        return False
    if warning := call_tracking.warning_for_prompt(run):
        request.warn(warning)
    call_tracking.note_prompt_opened(run, is_held=request.hides_dialog)
    outcome = _wait_for_verdict(run, request, deadline)
    if outcome == "decided":
        return True
    if request.hides_dialog:
        call_tracking.note_prompt_handed_to_host(run)
    if outcome == "noted":
        step.request = None
        return step.moment == "ask"
    return False


def _will_be_refused(run: HookRun, deadline: float) -> bool:
    """True if a stop, a pause or a redirect keeps the call from running. Waits first for a pause to end."""
    run.wait_while_paused([run.step.agent], deadline)
    signal = signals.read_signal(run.board, run.step.agent)
    return signal is not None and bool(signal["control"] or signal["redirect"])


def _wait_for_verdict(run: HookRun, request: HostRequest, deadline: float) -> prompt_client.Outcome:
    """Send the request to the dashboards. If the host has no terminal and no dashboard is open, wait for one."""
    step = run.step

    def pass_on(verdict: Verdict) -> None:
        verdict.advice = guard_advice.take_for_prompt(run)
        if verdict.allows:
            call_tracking.note_prompt_allowed(run)
        run.say(run.hooks.decision(step, request, verdict))
        if not verdict.allows:  # not every host has an event for a call that is refused
            call_tracking.note_prompt_denied(run)

    request.is_patient = location.UNATTENDED_VARIABLE in os.environ and not request.why_unanswerable
    outcome = prompt_client.put_to_person(run.board, step, request, deadline, pass_on)
    if request.is_patient and outcome == "unheard":
        from flybridge.hooks import hook_handler

        hook_handler.note_held_prompt(run.board, step, request)
        while outcome == "unheard" and time.monotonic() < deadline:
            run.sleep(_RETRY_SECONDS)
            outcome = prompt_client.put_to_person(run.board, step, request, deadline, pass_on)
    return outcome
