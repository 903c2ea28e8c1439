"""What agents do in their hosts, which changes without a commit."""

from collections.abc import Iterable

from flybridge.model.agent import ToolCall
from flybridge.store.live import activity, activity_records
from flybridge.store.store import Store


def last_call(store: Store, name: str) -> ToolCall | None:
    return activity_records.last_call(store.folder.path, name)


def stamp(store: Store, names: Iterable[str]) -> object:
    """Differs from an earlier one once any of these agents has acted. No file is opened."""
    board = str(store.folder.path)
    return [activity.last_seen(board, name) for name in names]
