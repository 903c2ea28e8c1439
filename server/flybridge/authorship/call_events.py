"""The life of a call. Before its state changes in a way that matters to authorship, the files are looked at.

Every hook comes here, so the versions of files are imported only for a call that can change some.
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
    """Record a new call. Some hosts have no event for a call that fails, is refused or goes on in the background."""
    earlier = calls.awaited(board, call.agent) if call.reach or not host_tells_every_end else []
    unended = [] if host_tells_every_end else earlier
    retold = [one for one in unended if _is_retold_by(one, call)]
    passed = [one for one in unended if one not in retold and _is_passed_by(one, call)]

    def record() -> None:
        for one in retold:
            one.close("refused")
            calls.save(board, one)
        for one in passed:
            if one.reach and one.reach.is_command and one.id != call.id:
                one.has_returned = one.in_background = True
            else:
                one.close("abandoned")
            calls.save(board, one)
        call.since = time.time()
        calls.save(board, call)

    _look(board, earlier if call.reach else passed, opening=call, then=record)


def asked(board: str, agent: str, key: str, *, is_held: bool) -> None:
    """Note a permission prompt about the call with this key. The rest of its batch may wait behind it."""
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
    """Note a Yes. What changed until now did so while the call waited."""
    if not (asking := _asking(board, agent, key)):
        return
    call = asking[0]

    def record() -> None:
        call.state, call.is_held, call.has_waited, call.since = "running", False, False, time.time()
        calls.save(board, call)

    _look(board, asking, then=record)


def denied(board: str, agent: str, key: str) -> None:
    closed(board, _asking(board, agent, key), "refused")


def handed_to_host(board: str, agent: str, key: str) -> None:
    """Note that the host now shows its own dialog, which may be answered at any moment."""
    if not (asking := _asking(board, agent, key)):
        return
    call = asking[0]

    def record() -> None:
        call.is_held = False
        calls.save(board, call)

    _look(board, asking, then=record)


def returned(board: str, outcomes: Mapping[Call, Outcome]) -> None:
    """Note the host's word that these calls are over. One that was sent to the background stays open."""
    for call, outcome in outcomes.items():
        if outcome != "refused" and call.in_background and call.reach and not call.has_returned:
            call.state, call.has_returned = "running", True
        else:
            call.close(outcome)
        calls.save(board, call)
    _look(board, list(outcomes))


def closed(board: str, closing: Sequence[Call], outcome: Outcome) -> None:
    for call in closing:
        call.close(outcome)
        calls.save(board, call)
    _look(board, closing)


def look_after_abandoned(board: str) -> None:
    """Look at what interrupted calls have left, so that what the person saves from now on is theirs."""
    _look(board, calls.closed_ones(board))


def _asking(board: str, agent: str, key: str) -> list[Call]:
    """Return the call that was last asked about under this key, if there is one."""
    return [call for call in calls.awaited(board, agent) if call.key == key and call.state == "asked"][-1:]


def _is_passed_by(earlier: Call, new: Call) -> bool:
    return new.since - earlier.since > BATCH_SECONDS or earlier.id == new.id


def _is_retold_by(earlier: Call, new: Call) -> bool:
    """Return whether a command was only a patch that the host now applies as an edit. Codex never ends that command."""
    if not (earlier.reach and new.reach) or not earlier.reach.is_command or new.reach.is_command:
        return False
    before, now = (json.dumps([write.document() for write in reach.writes]) for reach in (earlier.reach, new.reach))
    return before == now and not earlier.reach.may_write_more


def _look(
    board: str, among: Sequence[Call], opening: Call | None = None, then: Callable[[], None] = lambda: None
) -> None:
    """Look at whatever these calls can change. Raises if git failed, but only after all else is recorded.

    `then` runs whatever happens, and before anybody else may look. Another's look that began in between would not know
    that the call may write, and could last until it has.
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
            for write in coming.writes if coming else ():
                write.rewrites = None  # they may be for a file that git ignores, whose text is never stored
            raise
        finally:
            then()
    if failure:
        raise failure
