"""Working out what each file holds once the lines that the person has picked are dropped from it."""

from collections.abc import Sequence

from flybridge.authorship.grades import Whose
from flybridge.authorship.journal import Switch
from flybridge.authorship.weave_builder import Loom
from flybridge.changes.picked_edits import PickedEdits, Picker
from flybridge.changes.undo.line_removal import Outcome
from flybridge.changes.work import Work
from flybridge.model.contents import file_of, is_mode
from flybridge.model.errors import ConflictError
from flybridge.model.picked_lines import PickedFile
from flybridge.repo.branches.worktrees import names

_REFUSAL = "These lines cannot be dropped"


def outcomes(loom: Loom, work: Work, files: Sequence[PickedFile], drop_id: str) -> dict[str, Outcome]:
    """Return the files that change. Raises ConflictError if a picked line has changed since it was shown."""
    found = {}
    for path, picked in Picker(loom, work, "drop", _REFUSAL).edits_of(files).items():
        switch = Switch(drop_id, Whose(), "uncertain", "tree")
        if work.whose and loom.journal.versions_by(work.whose, path):
            switch = Switch(drop_id, work.whose, "uncertain", "work")
        outcome = Outcome(file_of(picked.weave.texts()), file_of(_lines_left(path, picked)), switch)
        if outcome.before != outcome.after:
            found[path] = outcome
    return found


def _lines_left(path: str, picked: PickedEdits) -> list[bytes]:
    """Return a file's lines without the picked edits. A new file stays if others have added lines to it."""
    weave, off = picked.weave, picked.edits
    left = weave.texts(weave.edits - off)
    if not weave.clashes(weave.edits - off, off):
        return left
    modes = list(filter(is_mode, weave.texts()))
    if modes and not any(map(is_mode, left)) and not weave.rewriting(off, weave.edits - off):
        return modes + left
    raise ConflictError(f"{_REFUSAL}: later work has changed them in {names([path])}. Nothing was changed.")
