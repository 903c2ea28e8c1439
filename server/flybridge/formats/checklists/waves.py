"""Kiro's "Task Dependency Graph": a JSON block that puts the tasks in waves, each of which waits for the last."""

import json
from itertools import pairwise

from flybridge.formats.checklists.blocks import Block
from flybridge.formats.checklists.labels import Numbering
from flybridge.formats.checklists.outline import Node
from flybridge.model.wording import one_line


def wave_needs(code: list[Block], plan: Numbering, warnings: list[str]) -> dict[Node, list[Node]]:
    """What each task in a wave waits for. Empty if there are no waves, or if they do not fit the checkboxes."""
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
        unfinished = [task for task in before if not task.is_ticked] or unfinished  # a finished wave holds nothing up
        needs |= {task: list(dict.fromkeys([*before, *unfinished])) for task in wave if task not in needs}
    return needs


def _waves(text: str, plan: Numbering) -> list[list[Node]]:
    try:
        listed = json.loads(text, parse_float=str, parse_int=str)["waves"]  # 1.10 is not 1.1
        labels = [[str(label) for label in (wave["tasks"] if isinstance(wave, dict) else wave)] for wave in listed]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ValueError("are not JSON lists of tasks") from error
    tasks = {label: task for task, label in plan.labels.items()}
    if unknown := [label for wave in labels for label in wave if label not in tasks]:
        raise ValueError(f"name '{one_line(unknown[0], 40)}', which is no task")
    return [[tasks[label] for label in wave] for wave in labels if wave]
