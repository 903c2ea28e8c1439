"""Every task's card, with the sums that the screen shows kept up as tasks change."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from flybridge.model.card import Card
from flybridge.model.complexity import Level
from flybridge.model.task import FINISHED


class Sums(NamedTuple):
    tasks: int
    finished: int
    measured: int  # completed tasks with a known duration; the rest are totals of these
    seconds: int
    lines: int
    reworks: int


@dataclass(frozen=True, eq=False)
class Cards:
    by_id: dict[int, Card] = field(default_factory=dict)
    running: dict[int, Card] = field(default_factory=dict)
    shape: object = field(default_factory=object)  # replaced when the tree of all tasks would be drawn differently
    standing: object = field(default_factory=object)  # replaced also when a status or an owner changes
    _sums: Counter[tuple[int | None, Level, str]] = field(default_factory=Counter)

    @classmethod
    def of(cls, cards: Iterable[Card]) -> "Cards":
        made = cls()
        for card in cards:
            made._enter(card)
        return made

    def changed(self, changes: Mapping[int, Card | None]) -> "Cards":
        """A copy with these cards replaced. None removes one."""
        pairs = [(old, new) for key, new in changes.items() if (old := self.by_id.get(key)) != new]
        if not pairs:
            return self
        reshaped = any(_shape(old) != _shape(new) for old, new in pairs)
        moved = reshaped or any(_standing(old) != _standing(new) for old, new in pairs)
        copy = Cards(
            self.by_id.copy(),
            self.running.copy(),
            object() if reshaped else self.shape,
            object() if moved else self.standing,
            self._sums.copy(),
        )
        for old, new in pairs:
            if old:
                copy._count(old, -1)
                copy.running.pop(old.id, None)
            if new:
                copy._enter(new)
            elif old:
                del copy.by_id[old.id]
        return copy

    def sums(self, workflow: int | None, level: Level | None = None) -> Sums:
        totals = dict.fromkeys(Sums._fields, 0)
        for (of_workflow, of_level, name), value in self._sums.items():
            if workflow in (None, of_workflow) and level in (None, of_level):
                totals[name] += value
        return Sums(**totals)

    def _enter(self, card: Card) -> None:
        self.by_id[card.id] = card
        if card.status == "in_progress":
            self.running[card.id] = card
        self._count(card, 1)

    def _count(self, card: Card, sign: int) -> None:
        sums, workflow, level = self._sums, card.workflow_id, card.complexity
        sums[workflow, level, "tasks"] += sign
        if card.status in FINISHED:
            sums[workflow, level, "finished"] += sign
        if card.status == "completed" and card.started_at and card.finished_at:
            sums[workflow, level, "measured"] += sign
            sums[workflow, level, "seconds"] += sign * max(0, round(card.finished_at - card.started_at))
            sums[workflow, level, "lines"] += sign * card.lines_changed
            sums[workflow, level, "reworks"] += sign * card.reworks


def _shape(card: Card | None) -> object:
    return card and (card.workflow_id, card.parent_task_id, card.dependencies, card.subject)


def _standing(card: Card | None) -> object:
    return card and (card.status, card.ready, card.owner, card.awaits_merge)
