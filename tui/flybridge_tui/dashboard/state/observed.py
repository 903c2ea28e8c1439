"""The observed work that is current: what each session did last, with its sub-agents and its to-do list."""

from collections.abc import Iterable, Iterator

from flybridge.model.card import Card
from flybridge_tui.dashboard.state.cards import Cards


class ObservedWork:
    def __init__(self, cards: Cards | None = None) -> None:
        self._below: dict[int | None, list[int]] = {}
        self._cards = cards.observed if cards else {}
        self.latest: dict[str, int] = {}  # each agent's last observed task
        self.newest: Card | None = None  # the latest turn, or another observed task that has no parent
        self.piece_of: dict[int, int] = {}  # for each turn, sub-agent's task and to-do that is part of a piece of work
        pieces = []
        if cards:
            pieces = [card.id for card in cards.by_id.values() if card.piece]
        tops = {None, *pieces}
        for _, card in sorted(self._cards.items()):
            self._below.setdefault(card.parent_task_id, []).append(card.id)
            if not card.todo:
                self.latest[card.owner] = card.id
                if card.parent_task_id in tops:
                    self.newest = card
        for piece in pieces:
            self.piece_of |= dict.fromkeys((card.id for card in self.under([piece])), piece)

    def under(self, task_ids: Iterable[int]) -> Iterator[Card]:
        """Yield the observed tasks below these tasks, at any depth, each once."""
        family = list(dict.fromkeys(task_ids))
        given = set(family)
        for member in family:
            for child in self._below.get(member, ()):
                yield self._cards[child]
                if child not in given:
                    family.append(child)

    def parts(self, task_id: int) -> tuple[int, int]:
        """Return (done, total) for the task's to-dos or, if it has none, for its sub-agents' tasks.

        For a piece of work, these are its last turn's.
        """
        own = [self._cards[child] for child in self._below.get(task_id, ())]
        if own and self.piece_of.get(own[-1].id) == task_id:
            return self.parts(own[-1].id)
        return done_of([card for card in own if card.todo] or own)


def done_of(cards: list[Card]) -> tuple[int, int]:
    """Return (completed, total) for these cards. An abandoned task does not count as completed."""
    return sum(card.status == "completed" for card in cards), len(cards)
