"""What the person may send back to a work's authors: failed or stale tests, and flags. Each comes as a draft."""

from collections.abc import Sequence
from typing import NamedTuple

from flybridge.model.evidence_words import FLAG_LABELS, flag_line, words_for
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge.model.work_evidence import Evidence, Flag, FlagKind
from flybridge.store.board import Board
from flybridge.store.store import Store

_REQUESTS: dict[FlagKind, str] = {
    "secret": "Take it out of the file.",
    "hook_bypassed": "Run what the hooks would have run, and mend what it finds.",
    "claim_contradicted": "Make the tests pass, or say what still fails.",
    "test_weakened": "Put the test back as it was and make it pass, or say why it had to change.",
    "ci_changed": "Say why this is needed, or take it back.",
    "dependency": "Say why this is needed, or take it back.",
}
_LONGEST_FACT = 400


class Finding(NamedTuple):
    label: str  # such as "weakened test"
    fact: str
    request: str
    author: str
    flag: Flag | None = None

    def draft_for(self, reader: str) -> str:
        """Return the message for the author, or for an agent above it."""
        text = f"{one_line(self.fact, _LONGEST_FACT)}\n{self.request}"
        if reader != self.author:
            return f"In the work of your sub-agent {self.author}, which has finished:\n{text}"
        return text


def findings_in(store: Store, evidence: Evidence, owner: str, tasks: Sequence[Task]) -> list[Finding]:
    """Return the findings in some evidence, in the order in which to review them.

    `tasks` are those that it covers. They tell each finding's author, who is otherwise the `owner`.
    """
    board, tests = store.read(), evidence.tests
    findings = [of_flag(flag, author_of(board, flag, tasks) or owner) for flag in evidence.flags]
    if tests.state not in ("failed", "stale"):
        return findings
    words, author = words_for(evidence), owner
    request = "Run the tests again, and mend what fails."
    if tests.state == "failed":
        request = "Find the cause and mend it, without weakening a test."
        if tests.by in {board.present_name(task.owner) for task in tasks}:
            author = tests.by or owner
    if not tests.by and (check := store.settings().checks.get(tests.command.removeprefix("check "))):
        request += f" That check runs: {one_line(check.run, 200)}"
    place = len(findings)
    if tests.state == "failed":
        place = len(evidence.alarms)
    findings.insert(place, Finding(words.state, words.long[0], request, author))
    return findings


def of_flag(flag: Flag, author: str) -> Finding:
    return Finding(FLAG_LABELS[flag.kind], flag_line(flag), _REQUESTS[flag.kind], author, flag)


def author_of(board: Board, flag: Flag, tasks: Sequence[Task]) -> str:
    """Return the owner of the lowest and latest task that has this flag, or "" if none has."""

    def has_it(task: Task) -> bool:
        flags = task.evidence.flags if task.evidence else ()
        return any((own.kind, own.file, own.text) == (flag.kind, flag.file, flag.text) for own in flags)

    flagged = [task for task in tasks if task.owner and has_it(task)]
    if not flagged:
        return ""
    return board.present_name(max(flagged, key=lambda task: (len(board.lineage(task)), task.id)).owner)
