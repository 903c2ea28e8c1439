"""Counting an event once, in a host that runs our hook for the user's settings and again for the project's.

Neither can simply yield to the other, since the host may not trust that one. So the first run leaves a mark, and a run
with the same payload takes the mark away and exits.
"""

from __future__ import annotations

import os

from flybridge.store import location
from flybridge.store.live import signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.hosts.host_hooks import HostHooks
    from flybridge.hosts.step import Json


def is_second_run(hooks: HostHooks, board: str, payload: Json, event: str) -> bool:
    """True if another entry in the host's settings has already run the hook for this event."""
    files = hooks.settings_that_repeat()
    if files is None or event not in ("", *hooks.events):
        return False
    users_file, projects_file = files
    if not _lists_our_hook(users_file):
        return False
    checkout = location.checkout_of(str(payload.get("cwd", "."))) or os.path.dirname(board)
    if not _lists_our_hook(os.path.join(checkout, projects_file)):
        return False
    import hashlib

    return not signals.claim_event(board, hashlib.sha256(ascii((event, payload)).encode()).hexdigest())


def _lists_our_hook(file: str) -> bool:
    try:
        with open(os.path.expanduser(file), "rb") as settings:
            return b"flybridge-hook" in settings.read()
    except OSError:
        return False
