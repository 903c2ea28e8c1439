"""The observed work that is current: what each session did last, with its sub-agents and its to-do list."""

from collections.abc import Iterable, Iterator

from flybridge.model.card import Card
from flybridge_tui.dashboard.state.cards import Cards


class ObservedWork:
    def __init__(self, cards: Cards | None = None) -> None:
        self._below: dict[int | None, list[int]] = {}
        self._cards = cards.observed if cards else {}
        self.latest: dict[str, int] = {}  # each agent's last observed task
        for _, card in sorted(self._cards.items()):
            self._below.setdefault(card.parent_task_id, []).append(card.id)
            if not card.todo:
                self.latest[card.owner] = card.id

    @property
    def newest(self) -> Card | None:
        """Return the latest observed task that has no parent and is not a to-do."""
        tops = (self._cards[task_id] for task_id in reversed(self._below.get(None, ())))
        return next((card for card in tops if not card.todo), None)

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
        """Return (done, total) for the task's to-dos or, if it has none, for its sub-agents' tasks."""
        own = [self._cards[child] for child in self._below.get(task_id, ())]
        return done_of([card for card in own if card.todo] or own)


def done_of(cards: list[Card]) -> tuple[int, int]:
    """Return (completed, total) for these cards. An abandoned task does not count as completed."""
    return sum(card.status == "completed" for card in cards), len(cards)
