"""A small summary of a task, for views of the whole board."""

from typing import NamedTuple

from flybridge.model.complexity import Level, assess
from flybridge.model.evidence_words import Tone, tone_of_tests, words_for
from flybridge.model.piece import Size
from flybridge.model.task import Status, Task


class Card(NamedTuple):
    """The few facts about a task that a view of the whole board needs."""

    id: int
    subject: str
    status: Status
    owner: str
    priority: int
    workflow_id: int | None
    parent_task_id: int | None
    dependencies: tuple[int, ...]
    waits_for: tuple[int, ...]
    ready: bool
    progress: int | None
    interrupted: bool  # half done, and its owner has stopped or is stopping
    awaits_merge: bool
    complexity: Level
    started_at: float | None
    finished_at: float | None
    reworks: int
    observed: bool
    todo: bool
    reviewer: str
    files: int
    added: int
    removed: int
    tests: str  # their state in words, or "" if nothing is known
    tests_tone: Tone
    flags: str  # the kind to review first, counted, and how many other kinds there are: "1 secret +2"
    tone: Tone  # of the tests and the flags together. It is "good" also for work that needs no test
    piece: bool
    branch: str  # this and the fields below are only a piece of work's
    fate: str  # in words
    has_open_lines: bool  # they are yet to be committed or undone

    @property
    def lines_changed(self) -> int:
        return self.added + self.removed

    @classmethod
    def of(cls, task: Task) -> "Card":
        size, branch, fate = Size(), "", ""
        if task.piece:
            size, branch, fate = task.piece.size, task.piece.branch, task.piece.fate_in_words
        elif task.changes:
            size = Size.of(task.changes.files)
        tests, flags = "", ""
        tests_tone: Tone = "quiet"
        tone: Tone = "quiet"
        if task.evidence:
            words = words_for(task.evidence)
            tests, tests_tone, tone = words.state, tone_of_tests(task.evidence.tests), words.tone
            flags = "".join(words.flags[:1])
            if len(words.flags) > 1:
                flags += f" +{len(words.flags) - 1}"
            if tone == "quiet" and not task.evidence.tests.needed:
                tone = "good"
        return cls(
            id=task.id,
            subject=task.subject,
            status=task.status,
            owner=task.owner,
            priority=task.priority,
            workflow_id=task.workflow_id,
            parent_task_id=task.parent_task_id,
            dependencies=task.dependencies,
            waits_for=task.waits_for,
            ready=task.ready,
            progress=task.progress,
            interrupted=task.is_stopping or (task.interrupted and not task.offered),
            awaits_merge=task.awaits_merge,
            complexity=assess(task).level,
            started_at=task.started_at,
            finished_at=task.finished_at,
            reworks=task.reworks,
            observed=task.observed,
            todo=bool(task.todo),
            reviewer=task.reviewer,
            files=size.files,
            added=size.added,
            removed=size.removed,
            tests=tests,
            tests_tone=tests_tone,
            flags=flags,
            tone=tone,
            piece=task.piece is not None,
            branch=branch,
            fate=fate,
            has_open_lines=bool(task.piece and task.piece.awaits_commit),
        )
