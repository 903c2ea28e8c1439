"""Reads Kiro's "Task Dependency Graph": a JSON block that groups tasks in waves. Each waits for the wave before."""

import json
from itertools import pairwise
from typing import Any

from flybridge.formats.checklists.blocks import Block
from flybridge.formats.checklists.labels import Numbering
from flybridge.formats.checklists.outline import Node
from flybridge.model.wording import one_line


def wave_needs(code: list[Block], plan: Numbering, warnings: list[str]) -> dict[Node, list[Node]]:
    """Return the dependencies of each task that is in a wave.

    The result is empty if the plan has no waves, or, with a warning, if the waves do not match its checkboxes.
    """
    block = next((block for block in code if block.text.lstrip("{ \t\n").startswith('"waves"')), None)
    if block is None:
        return {}
    try:
        waves = _waves(block.text, plan)
    except ValueError as error:
        warnings.append(f"The waves on line {block.line} {error}, so the tasks follow their numbers instead.")
        return {}
    needs: dict[Node, list[Node]] = {}
    unfinished: list[Node] = []
    for before, wave in pairwise([[], *waves]):
        # A finished wave blocks nothing, so keep waiting for the open tasks of the wave before it.
        unfinished = [task for task in before if not task.is_ticked] or unfinished
        needs |= {task: list(dict.fromkeys([*before, *unfinished])) for task in wave if task not in needs}
    return needs


def _waves(text: str, plan: Numbering) -> list[list[Node]]:
    try:
        listed = json.loads(text, parse_float=str, parse_int=str)["waves"]  # 1.10 is not 1.1
        labels = [_labels_in(wave) for wave in listed]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ValueError("are not JSON lists of tasks") from error
    tasks = {label: task for task, label in plan.labels.items()}
    if unknown := [label for wave in labels for label in wave if label not in tasks]:
        raise ValueError(f"name '{one_line(unknown[0], 40)}', which is no task")
    return [[tasks[label] for label in wave] for wave in labels if wave]


def _labels_in(wave: Any) -> list[str]:
    if isinstance(wave, dict):
        wave = wave["tasks"]
    return [str(label) for label in wave]
