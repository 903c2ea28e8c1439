"""A loaded diff, with its files in the order in which to read them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from flybridge.line_review.notebook import Notebook
from flybridge.model.agent import Agent
from flybridge.model.change_size import Rework, reading_order
from flybridge.model.evidence import TaskDiff
from flybridge.model.hunks import hunks_of
from flybridge.model.task import Task
from flybridge.model.work_evidence import Evidence
from flybridge.store.store import Store
from flybridge_tui.dashboard.state.review.shown_file import FileFacts, ShownFile


class DiffRows(NamedTuple):
    subject: int | str  # a task's id, an agent's name, or WHOLE_TREE
    diff: TaskDiff
    files: Sequence[ShownFile]
    notebook: Notebook
    outside_changes: int = 0  # the notebook's, when this was loaded
    rework: Rework | None = None  # None for the whole tree, and in replay
    evidence: Evidence | None = None  # of an agent. A task's is in its record


def shown_files(
    store: Store, whose: Task | Agent | None, diff: TaskDiff, earlier: Sequence[ShownFile]
) -> list[ShownFile]:
    """Return the diff's files in the order in which to read them. Those of `earlier` that are the same are reused."""
    from flybridge.evidence import line_flags  # late, to speed up the first frame
    from flybridge.line_review import file_facts

    if not diff.files:
        return []
    authors = [entry.spans for entry in diff.changes.files]
    if whose:
        authors = file_facts.authors_in(store, whose, diff.files)
    repeats: Counter[str] = Counter()
    wanted = []
    for parts in zip(diff.files, diff.changes.files, line_flags.flags_by_file(diff.files), authors, strict=False):
        wanted.append(FileFacts(*parts, repeats[parts[0].path]))
        repeats[parts[0].path] += 1
    known = {file.key: file for file in earlier}
    checkout = file_facts.checkout_of(store, whose)
    generated = file_facts.marked_as_generated(checkout, list(repeats))
    files = []
    for facts in wanted:
        file = known.get((facts.diff.path, facts.repeat))
        if not file or file.facts != facts:
            hunks = hunks_of(facts.diff)
            text = file_facts.text_around(checkout, facts.diff, hunks)
            file = ShownFile(facts, hunks, text, is_called_generated=facts.diff.path in generated)
        files.append(file)
    order = reading_order(diff.changes.files, [flag for file in files for flag in file.flags])
    ranks = {one.path: rank for rank, one in enumerate(order)}
    return sorted(files, key=lambda file: (file.is_generated, ranks[file.path]))
