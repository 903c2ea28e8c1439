"""Recording what happens to a tool call: it opens, is asked about, is allowed or denied, and ends.

Before a call's state changes in a way that matters to authorship, Flybridge looks at the files that the call can
change. Every hook imports this module, so `versions` is imported only for a call that can change files.
"""

from __future__ import annotations

import json
import os
import time

from flybridge.authorship import calls
from flybridge.authorship.calls import BATCH_SECONDS, Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from flybridge.authorship.calls import Outcome


def opened(board: str, call: Call, *, host_tells_every_end: bool = True) -> None:
    """Record a new call, after a look at the files that it can change.

    Some hosts send no event for a call that fails, is refused or goes on in the background. With those, a new call also
    settles the agent's earlier calls that are still awaited.
    """
    earlier: list[Call] = []
    unended: list[Call] = []
    if not host_tells_every_end:
        earlier = unended = calls.awaited(board, call.agent)
    elif call.reach:
        earlier = calls.awaited(board, call.agent)
    repeated = [one for one in unended if _is_repeated_by(one, call)]
    superseded = [one for one in unended if one not in repeated and _is_superseded_by(one, call)]

    def record() -> None:
        for one in repeated:
            call.step_id = one.step_id
            one.close("refused")
            calls.save(board, one)
        for one in superseded:
            if one.reach and one.reach.is_command and one.id != call.id:
                one.has_returned = one.in_background = True
            else:
                one.close("abandoned")
            calls.save(board, one)
        call.since = time.time()
        calls.save(board, call)

    if call.reach:
        _look(board, earlier, opening=call, then=record)
    else:
        _look(board, superseded, opening=call, then=record)


def asked(board: str, agent: str, key: str, *, is_held: bool) -> None:
    """Record that a permission prompt is open for the call with this key.

    The agent's other awaited calls may be waiting behind the prompt. `is_held` says that a hook keeps the host's own
    dialog back.
    """
    batch = calls.awaited(board, agent)
    alike = [call for call in batch if call.key == key]
    asking = next(reversed([call for call in alike if call.state == "opened"] or alike), None)
    for call in batch:
        if call is asking:
            call.state, call.is_held = "asked", is_held
            call.since = call.asked_at = time.time()
        call.has_waited = True
        calls.save(board, call)


def allowed(board: str, agent: str, key: str) -> None:
    """Record that a permission prompt was allowed. Changes made until now were made while the call waited."""
    if not (asking := _call_at_prompt(board, agent, key)):
        return
    call = asking[0]

    def record() -> None:
        call.state, call.is_held, call.has_waited, call.since = "running", False, False, time.time()
        calls.save(board, call)

    _look(board, asking, then=record)


def denied(board: str, agent: str, key: str) -> None:
    """Record that a permission prompt was denied, so its call never ran."""
    closed(board, _call_at_prompt(board, agent, key), "refused")


def handed_to_host(board: str, agent: str, key: str) -> None:
    """Record that the host shows its own permission dialog, so the call may begin at any moment."""
    if not (asking := _call_at_prompt(board, agent, key)):
        return
    call = asking[0]

    def record() -> None:
        call.is_held = False
        calls.save(board, call)

    _look(board, asking, then=record)


def returned(board: str, outcomes: Mapping[Call, Outcome]) -> None:
    """Record that the host has reported these calls as over. A call that was sent to the background stays open."""
    for call, outcome in outcomes.items():
        if outcome != "refused" and call.in_background and call.reach and not call.has_returned:
            call.state, call.has_returned = "running", True
        else:
            call.close(outcome)
        calls.save(board, call)
    _look(board, list(outcomes))


def closed(board: str, closing: Sequence[Call], outcome: Outcome) -> None:
    """Close these calls with one outcome, and look at the files that they can have changed."""
    for call in closing:
        call.close(outcome)
        calls.save(board, call)
    _look(board, closing)


def look_after_abandoned(board: str) -> None:
    """Look at the files of interrupted calls, so that whatever the person saves afterwards counts as theirs."""
    _look(board, calls.closed_ones(board))


def _call_at_prompt(board: str, agent: str, key: str) -> list[Call]:
    """Return the latest call with this key that waits for a permission prompt, as a list of one or none."""
    return [call for call in calls.awaited(board, agent) if call.key == key and call.state == "asked"][-1:]


def _is_superseded_by(earlier: Call, new: Call) -> bool:
    """True if the new call shows that the agent has stopped waiting for the earlier one."""
    return new.since - earlier.since > BATCH_SECONDS or earlier.id == new.id


def _is_repeated_by(earlier: Call, new: Call) -> bool:
    """True if the earlier call is a shell command with only a patch in it, and the new call is that patch as an edit.

    Some hosts report such a patch twice, and never report the end of the command.
    """
    if not (earlier.reach and new.reach) or not earlier.reach.is_command or new.reach.is_command:
        return False
    before, now = (json.dumps([write.document() for write in reach.writes]) for reach in (earlier.reach, new.reach))
    return before == now and not earlier.reach.may_write_more


def _look(
    board: str, among: Sequence[Call], opening: Call | None = None, then: Callable[[], None] = lambda: None
) -> None:
    """Look at the files that the calls in `among` and `opening` can change, and then run `then`.

    `then` runs even if the look fails, and while the checkouts' locks are still held. Otherwise another process could
    begin a look without knowing that the call may write, and that look could last until the call has written.

    If git failed, its error is raised after everything else is recorded.
    """
    reaches = [call.reach for call in (*among, opening) if call and call.reach]
    checkouts = sorted({checkout for reach in reaches for checkout in reach.tasks if os.path.isdir(checkout)})
    if not checkouts:
        then()
        return
    from contextlib import ExitStack

    from flybridge.authorship.versions import Versions

    failure = None
    coming = opening.reach if opening else None
    with ExitStack() as locks:
        try:
            for checkout in checkouts:
                versions = locks.enter_context(Versions(board, checkout))
                versions.look_for([reach for reach in reaches if checkout in reach.tasks])
                if coming and checkout in coming.tasks:
                    versions.prepare_for(coming)
                versions.save()
                failure = failure or versions.failure
        except BaseException:
            if coming:
                for write in coming.writes:
                    write.rewrites = None  # the text may be for a file that git ignores, and that is never stored
            raise
        finally:
            then()
    if failure:
        raise failure
