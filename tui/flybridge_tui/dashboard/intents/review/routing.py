"""Which keys do something of their own while the Diff panel is in hand. `IN_DIFF` in keys.py describes them."""

from collections.abc import Awaitable, Callable
from functools import partial

from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.intents.review import comment_keys, commit_keys, drop_keys, reading_keys, seen_keys

Intent = Callable[[Controller], Awaitable[None] | None]

_WITH_ROWS: dict[str, Intent] = {
    "fold": seen_keys.mark_as_seen,
    "finished": seen_keys.toggle_seen,
    "mark": reading_keys.toggle_range,
    "details": reading_keys.open_or_explain,
    "search": reading_keys.search,
    "commit": commit_keys.commit,
}


def intent_for(controller: Controller, key: str) -> Intent | None:
    """Return the key's function in the Diff panel as it stands now, or None if the key does what it does elsewhere."""
    panel = controller.screen.diff
    if key == "restore":
        return drop_keys.bring_back
    if not panel.sheet:
        return None
    if key == "message" and panel.sheet.loaded.notebook.drafts:
        return comment_keys.send_review
    if key == "next_need" and panel.searched:
        return partial(reading_keys.go_to_match, direction=1)
    if key == "back" and (panel.searched or panel.range_start is not None or panel.is_in_list):
        return reading_keys.go_back
    if panel.rows:
        return _WITH_ROWS.get(key)
    return None
