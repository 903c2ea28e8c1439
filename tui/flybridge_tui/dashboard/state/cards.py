"""Every task's card, and totals over them that are updated as tasks change."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from flybridge.model.card import Card
from flybridge.model.complexity import LEVELS, Level
from flybridge.model.task import FINISHED, Task


class Sums(NamedTuple):
    tasks: int
    finished: int
    measured: int  # how many completed tasks have a known duration; the fields below are totals over those
    seconds: int
    lines: int
    reworks: int


_Sums = Counter[tuple[int | None, Level, str]]  # by workflow, level and field of Sums


@dataclass(frozen=True, eq=False)
class Cards:
    """An immutable set of cards. `shape` and `standing` are cache keys, which are compared by identity."""

    by_id: dict[int, Card] = field(default_factory=dict)
    running: dict[int, Card] = field(default_factory=dict)  # without pieces of work, which only group their turns
    observed: dict[int, Card] = field(default_factory=dict)  # likewise
    shape: object = field(default_factory=object)  # replaced when the tree of all tasks would be drawn differently
    standing: object = field(default_factory=object)  # replaced also when a status or an owner changes
    _sums: _Sums = field(default_factory=Counter)

    @classmethod
    def of(cls, cards: Iterable[Card]) -> "Cards":
        by_id = {card.id: card for card in cards}
        running = {card.id: card for card in by_id.values() if card.status == "in_progress" and not card.piece}
        observed = {card.id: card for card in by_id.values() if card.observed and not card.piece}
        return cls(by_id, running, observed, _sums=_summed(by_id.values()))

    def changed(self, tasks: Mapping[int, Task | None]) -> "Cards":
        """Return a copy with these tasks' cards replaced. A task that is removed, or None, loses its card."""
        changes = {task_id: _card_of(task) for task_id, task in tasks.items()}
        pairs = [(old, new) for key, new in changes.items() if (old := self.by_id.get(key)) != new]
        if not pairs:
            return self
        reshaped = any(_shape(old) != _shape(new) for old, new in pairs)
        moved = reshaped or any(_standing(old) != _standing(new) for old, new in pairs)
        shape = object() if reshaped else self.shape
        standing = object() if moved else self.standing
        copy = Cards(self.by_id.copy(), self.running.copy(), self.observed.copy(), shape, standing, self._sums.copy())
        copy._sums.subtract(_summed(old for old, _ in pairs if old))
        copy._sums.update(_summed(new for _, new in pairs if new))
        for task_id, card in changes.items():
            copy.running.pop(task_id, None)
            copy.observed.pop(task_id, None)
            if card is None:
                copy.by_id.pop(task_id, None)
                continue
            copy.by_id[task_id] = card
            if card.piece:
                continue
            if card.status == "in_progress":
                copy.running[task_id] = card
            if card.observed:
                copy.observed[task_id] = card
        return copy

    def sums(self, workflow: int | None, level: Level | None = None) -> Sums:
        """Return the totals of the declared tasks in a workflow and at a complexity level. None means all."""
        levels = [level] if level else LEVELS
        return Sums(*(sum(self._sums[workflow, each, name] for each in levels) for name in Sums._fields))


def _card_of(task: Task | None) -> Card | None:
    if task is None or task.removed_in is not None:
        return None
    return Card.of(task)


def _summed(cards: Iterable[Card]) -> _Sums:
    """Return the totals of the declared cards. Each counts under its own workflow, and under None for all."""
    groups: dict[tuple[int | None, Level], list[Card]] = {}
    for card in cards:
        if not card.observed:
            groups.setdefault((card.workflow_id, card.complexity), []).append(card)
    sums = _Sums()
    for (workflow, level), group in groups.items():
        measured = [card for card in group if card.status == "completed" and card.started_at and card.finished_at]
        own = Sums(
            tasks=len(group),
            finished=sum(card.status in FINISHED for card in group),
            measured=len(measured),
            seconds=sum(max(0, round((card.finished_at or 0) - (card.started_at or 0))) for card in measured),
            lines=sum(card.lines_changed for card in measured),
            reworks=sum(card.reworks for card in measured),
        )
        sums.update({(key, level, name): value for key in {workflow, None} for name, value in own._asdict().items()})
    return sums


def _shape(card: Card | None) -> object:
    """Return the fields that decide where a task stands in the tree, and whether a search finds it."""
    return card and (card.workflow_id, card.parent_task_id, card.dependencies, card.subject)


def _standing(card: Card | None) -> object:
    """Return the fields that change as work on a task goes on."""
    return card and (card.status, card.ready, card.owner, card.awaits_merge, card.has_open_lines)
