"""Boards that people committed to public repositories."""

import json
from collections import Counter

import pytest

from tests.support.projects import SAMPLES, needs_samples

pytestmark = needs_samples

COUNTS = {  # statuses and edges; Task Master's are its dependencies plus its subtasks
    "shrimp-chinese/tasks.json": ({"pending": 9}, 12),
    "shrimp-fork/tasks.json": ({"pending": 6, "completed": 4, "in_progress": 1}, 0),
    "shrimp-small/tasks.json": ({"pending": 2, "in_progress": 1}, 2),
    "shrimp-diamonds/tasks.json": ({"pending": 6}, 11),
    "dot-tasks-chinese": ({"in_progress": 2, "pending": 2, "completed": 1}, 5),
    "dot-tasks-small": ({"completed": 2}, 0),
    "claude-code-graph": ({"pending": 12, "in_progress": 3, "completed": 1}, 38),
    "claude-code-flat": ({"completed": 7, "in_progress": 1, "pending": 1}, 0),
    "taskmaster-large/tasks.json": ({"completed": 91, "pending": 53, "in_progress": 1}, 187 + 111),
    "taskmaster-medium/tasks.json": ({"completed": 44, "pending": 21, "in_progress": 3}, 56 + 48),
    "beads/issues.jsonl": ({"completed": 119, "pending": 9}, 15),
}


@pytest.mark.parametrize("sample", COUNTS)
def test_a_sample_imports_whole_and_once_and_survives_an_export(sample, desk, other):
    statuses, edges = COUNTS[sample]
    report = desk.load(SAMPLES / "boards" / sample)
    assert Counter(task.status for task in desk.board.tasks()) == statuses
    assert report.edges + len(report.dropped_edges) == edges

    exported = desk.export("json")
    again = desk.load(SAMPLES / "boards" / sample)
    assert (again.tasks, again.already_here) == (0, report.tasks)
    assert desk.export("json") == exported

    other.load(desk.export_to("json", "board.json"))
    assert other.export("json") == exported


@pytest.mark.parametrize("sample", [name for name in COUNTS if name.startswith("shrimp")])
def test_a_shrimp_sample_goes_back_to_shrimp_as_it_came(sample, desk):
    def filled(tasks):
        return [{name: value for name, value in task.items() if value and name != "status"} for task in tasks]

    file = SAMPLES / "boards" / sample
    desk.load(file)
    assert filled(json.loads(desk.export("shrimp"))["tasks"]) == filled(json.loads(file.read_bytes())["tasks"])
