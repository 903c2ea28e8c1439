"""Which finished tasks are hidden. They are chosen once, so that none vanishes while the person watches."""

from collections.abc import Mapping

from flybridge.model.card import Card
from flybridge.model.task import FINISHED
from flybridge_tui.dashboard.state.cards import Cards

_FEWEST = 10  # fewer finished tasks than this are in nobody's way


class FinishedTasks:
    def __init__(self) -> None:
        self._ids: frozenset[int] = frozenset()
        self._chosen_for: tuple[bool | None] | None = None

    def hidden(self, cards: Cards, piece_of: Mapping[int, int], hide: bool | None) -> frozenset[int]:
        """Return the ids of the tasks to hide: those that were finished when `hide` took its current value.

        If `hide` is None, finished tasks are hidden only if they are most of the board. The parts of a piece of
        work, which `piece_of` has, are not chosen by themselves.
        """
        if self._chosen_for != (hide,):
            self._chosen_for = (hide,)
            if hide is None:
                self._ids = _hidden_by_default(without_parts(cards.by_id, piece_of))
            elif hide:
                self._ids = finished(without_parts(cards.by_id, piece_of))
            else:
                self._ids = frozenset()
        return self._ids

    def follow(self, changed: Mapping[int, Card | None]) -> None:
        """Stop hiding any of the changed tasks that was reopened. It stays visible when it finishes again."""
        if again := [key for key, card in changed.items() if key in self._ids and not (card and is_over(card))]:
            self._ids = self._ids.difference(again)


def finished(cards: Mapping[int, Card]) -> frozenset[int]:
    return frozenset(key for key, card in cards.items() if is_over(card))


def without_parts(cards: Mapping[int, Card], piece_of: Mapping[int, int]) -> Mapping[int, Card]:
    """Return the cards without the turns, sub-agents' tasks and to-dos that are part of a piece of work."""
    if not piece_of:
        return cards
    return {key: card for key, card in cards.items() if key not in piece_of}


def is_over(card: Card) -> bool:
    return card.status in FINISHED and not (card.awaits_merge or card.has_open_lines)


def _hidden_by_default(cards: Mapping[int, Card]) -> frozenset[int]:
    """Return the finished tasks if they are most of the board but not all of it, and otherwise none.

    A finished to-do is left out while its parent task is unfinished.
    """
    over = finished(cards)
    over -= {key for key in over if cards[key].todo and cards[key].parent_task_id not in over}
    if _FEWEST <= len(over) < len(cards) < 2 * len(over):
        return over
    return frozenset()
