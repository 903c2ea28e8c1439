"""How complex a task is: the highest level that any one measure reaches."""

from bisect import bisect_right
from typing import Literal, NamedTuple, get_args

from flybridge.model.task import Task

Level = Literal["low", "medium", "high", "very_high"]
LEVELS: tuple[Level, ...] = get_args(Level)

THRESHOLDS = {
    "description_length": (500, 1_000, 2_000),
    "dependencies_count": (2, 5, 10),
    "notes_length": (200, 500, 1_000),
}
_LEVEL_ADVICE: dict[Level, str] = {
    "low": "Small enough to do in one go.",
    "medium": "Outline the steps first, and log a milestone after each.",
    "high": "Settle the approach first, and split it before it grows.",
    "very_high": "Split it into subtasks that can be checked one by one.",
}
_MEASURE_ADVICE = {
    "description_length": "The description is long: turn it into a checklist.",
    "dependencies_count": "It builds on many tasks: read their summaries first.",
    "notes_length": "The notes are long: look in them for hidden requirements.",
}


class Complexity(NamedTuple):
    level: Level
    metrics: dict[str, int]

    @property
    def recommendations(self) -> list[str]:
        heavy = (name for name, value in self.metrics.items() if level_of(name, value) in ("high", "very_high"))
        return [_LEVEL_ADVICE[self.level], *(_MEASURE_ADVICE[name] for name in heavy)]


def level_of(measure: str, value: int) -> Level:
    return LEVELS[bisect_right(THRESHOLDS[measure], value)]


def assess(task: Task) -> Complexity:
    metrics = {
        "description_length": len(task.description),
        "dependencies_count": len(task.dependencies),
        "notes_length": len(task.notes),
    }
    return Complexity(max((level_of(name, value) for name, value in metrics.items()), key=LEVELS.index), metrics)
