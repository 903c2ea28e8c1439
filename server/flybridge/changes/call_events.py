"""The life of a call. Before its state changes in a way that matters to authorship, the files are looked at.

Every hook comes here, so the versions of files are imported only for a call that can change some.
"""

from __future__ import annotations

import os
import time

from flybridge.changes import calls
from flybridge.changes.calls import BATCH_SECONDS, Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from flybridge.changes.calls import Outcome


def opened(board: str, call: Call, *, host_tells_every_end: bool = True) -> None:
    """Record a new call. Some hosts have no event for a call that fails, is refused or goes on in the background."""
    earlier = calls.awaited(board, call.agent) if call.reach or not host_tells_every_end else []
    passed = [] if host_tells_every_end else [one for one in earlier if _is_passed_by(one, call)]
    try:
        _look(board, earlier if call.reach else passed, opening=call)
    except BaseException:
        for write in call.reach.writes if call.reach else ():
            write.rewrites = None  # they may be for a file that git ignores, whose text is never stored
        raise
    finally:
        for one in passed:
            if one.reach and one.reach.is_command and one.id != call.id:
                one.has_returned = one.in_background = True
            else:
                one.close("abandoned")
            calls.save(board, one)
        call.since = time.time()
        calls.save(board, call)


def asked(board: str, agent: str, key: str, *, is_held: bool) -> None:
    """Note a permission prompt about the call with this key. The rest of its batch may wait behind it."""
    batch = calls.awaited(board, agent)
    alike = [call for call in batch if call.key == key]
    asking = next(reversed([call for call in alike if call.state == "opened"] or alike), None)
    for call in batch:
        if call is asking:
            call.state, call.is_held, call.since = "asked", is_held, time.time()
        call.has_waited = True
        calls.save(board, call)


def allowed(board: str, agent: str, key: str) -> None:
    """Note a Yes. What changed until now did so while the call waited."""
    for call in _asking(board, agent, key):
        try:
            _look(board, [call])
        finally:
            call.state, call.is_held, call.has_waited, call.since = "running", False, False, time.time()
            calls.save(board, call)


def denied(board: str, agent: str, key: str) -> None:
    closed(board, _asking(board, agent, key), "refused")


def handed_to_host(board: str, agent: str, key: str) -> None:
    """Note that the host now shows its own dialog, which may be answered at any moment."""
    for call in _asking(board, agent, key):
        try:
            _look(board, [call])
        finally:
            call.is_held = False
            calls.save(board, call)


def returned(board: str, returning: Sequence[Call], refused: Sequence[Call] = ()) -> None:
    """Note the host's word that these calls are over. One that was sent to the background stays open."""
    for call in returning:
        if call in refused:
            call.close("refused")
        elif call.in_background and call.reach and not call.has_returned:
            call.state, call.has_returned = "running", True
        else:
            call.close("ended")
        calls.save(board, call)
    _look(board, returning)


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


def _look(board: str, among: Sequence[Call], opening: Call | None = None) -> None:
    """Look at whatever these calls can change. Raises if git failed, but only after all else is recorded."""
    reaches = [call.reach for call in (*among, opening) if call and call.reach]
    failure = None
    for checkout in dict.fromkeys(checkout for reach in reaches for checkout in reach.tasks):
        from flybridge.changes.versions import Versions

        if os.path.isdir(checkout):
            with Versions(board, checkout) as versions:
                versions.look_for([reach for reach in reaches if checkout in reach.tasks])
                if opening and opening.reach and checkout in opening.reach.tasks:
                    versions.prepare_for(opening.reach)
            failure = failure or versions.failure
    if failure:
        raise failure
