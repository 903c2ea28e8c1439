"""The queue of what needs the person, of one project or of several."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from flybridge.board.queue.queue_items import Need
from flybridge_tui.dashboard.state.picture import Picture

ItemKey = tuple[Path | None, str, int]


class Item(NamedTuple):
    """A queue item, together with the picture of the board that it comes from."""

    need: Need
    picture: Picture  # of its board
    project: str = ""  # empty unless the queue spans several projects
    board: Path | None = None

    @property
    def key(self) -> ItemKey:
        """Return what identifies the item across pictures and projects."""
        return self.board, self.need.kind, self.need.id


def items_of(picture: Picture) -> list[Item]:
    return [Item(need, picture) for need in picture.queue]


def pressing(items: Iterable[Item]) -> list[Item]:
    """Return the items that need the person, without those that are only ready to review."""
    return [item for item in items if item.need.is_pressing]
