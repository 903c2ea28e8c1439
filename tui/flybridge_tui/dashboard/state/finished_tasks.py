"""Which finished tasks are out of sight. They are chosen once, so none vanishes while the person watches."""

from collections.abc import Mapping

from flybridge.model.card import Card
from flybridge.model.task import FINISHED
from flybridge_tui.dashboard.state.cards import Cards

_FEWEST = 10  # fewer finished tasks than this are in nobody's way


class FinishedTasks:
    def __init__(self) -> None:
        self._ids: frozenset[int] = frozenset()
        self._chosen_for: tuple[bool | None] | None = None

    def hidden(self, cards: Cards, hide: bool | None) -> frozenset[int]:
        """Those that were finished when `hide` got its value. None hides them if they are most of the board."""
        if self._chosen_for != (hide,):
            self._chosen_for = (hide,)
            self._ids = finished(cards.by_id) if hide else _behind(cards.by_id) if hide is None else frozenset()
        return self._ids

    def follow(self, changed: Mapping[int, Card | None]) -> None:
        """One that is opened again stays in sight from then on."""
        if again := [key for key, card in changed.items() if key in self._ids and not (card and _is_over(card))]:
            self._ids = self._ids.difference(again)


def finished(cards: Mapping[int, Card]) -> frozenset[int]:
    return frozenset(key for key, card in cards.items() if _is_over(card))


def _is_over(card: Card) -> bool:
    return card.status in FINISHED and not card.awaits_merge


def _behind(cards: Mapping[int, Card]) -> frozenset[int]:
    """Unasked, a ticked to-do of work that goes on is not hidden."""
    over = finished(cards)
    over -= {key for key in over if cards[key].todo and cards[key].parent_task_id not in over}
    return over if _FEWEST <= len(over) < len(cards) < 2 * len(over) else frozenset()
