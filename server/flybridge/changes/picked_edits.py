"""Turning the lines that the person has picked from a diff into edits of a weave, to drop them or to commit them.

The diff may be out of date. So it is made again, and the picked lines are looked for in the new one.
"""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from typing import Literal, NamedTuple

from flybridge.authorship import tree_recovery, weave_fitting
from flybridge.authorship.grades import EARLIER, Authorship
from flybridge.authorship.weave import Edit, Weave
from flybridge.authorship.weave_builder import Loom, Woven, path_of
from flybridge.changes import moved_lines
from flybridge.changes.work import Work
from flybridge.model import picked_text
from flybridge.model.contents import LINK, File, file_of, is_text, lines_of
from flybridge.model.diff import FileDiff
from flybridge.model.errors import ConflictError, InvalidError
from flybridge.model.patch import content_id, mode_change
from flybridge.model.picked_lines import PickedFile
from flybridge.model.picked_text import Key
from flybridge.repo.branches.worktrees import names

Purpose = Literal["drop", "commit"]


class PickedEdits(NamedTuple):
    """What is picked in one file."""

    weave: Weave  # its present version is the file in the working tree
    edits: set[Edit]
    is_whole: bool  # the file's mode, name or existence is picked too
    diff: FileDiff  # the file's diff as it is now
    lines: set[Key]  # the picked lines in that diff


class _Sides(NamedTuple):
    """A file without and with the work whose diff was shown."""

    old: File | None
    new: File | None
    woven: Woven | None = None  # without one, `new` is the file in the working tree
    own: frozenset[Edit] = frozenset()
    later: frozenset[Edit] = frozenset()  # the edits that have changed the work's lines. Neither side has them


class _Found(NamedTuple):
    weave: Weave
    edits: set[Edit]
    between: File | None  # the version that switching those edits gives


class Picker:
    """Finds the edits of a pick. It writes nothing. `refusal` begins the message of each ConflictError."""

    def __init__(self, loom: Loom, work: Work, purpose: Purpose, refusal: str) -> None:
        self._loom, self._work, self._purpose, self._refusal = loom, work, purpose, refusal
        self._sides: dict[str, _Sides] = {}

    def edits_of(self, files: Sequence[PickedFile]) -> dict[str, PickedEdits]:
        """Return the picked edits by path. Raises ConflictError if a picked line has changed since it was shown."""
        files = [one for one in files if one.lines is None or one.lines]
        if not files:
            raise InvalidError("No changed line is picked.")
        paths = Counter(path for one in files for path in one.file.paths)
        if twice := sorted(path for path, times in paths.items() if times > 1):
            raise ConflictError(
                f"{self._refusal}: the diff lists {names(twice)} more than once. Pick from one part at a time."
            )
        parts = self._work._replace(only=frozenset(paths)).parts(self._loom)
        for one in files:
            self._sides |= self._sides_of(one.file, parts.woven, [file for _, file in parts.patches])
        present = self._present_diffs([one.file for one in files])
        return {path: edits for one in files for path, edits in self._edits_in(one, present.get(one.file.path))}

    def _real(self, path: str) -> str:
        return path_of(path, self._loom.journal.files)

    def _sides_of(self, shown: FileDiff, woven: dict[str, Woven], patches: list[FileDiff]) -> dict[str, _Sides]:
        paths = [self._real(path) for path in shown.paths]
        if all(path in woven for path in paths):
            return {path: self._woven_sides(woven[path]) for path in paths}
        present = {path: tree_recovery.read(self._work.checkout, path) for path in paths}
        if self._work.is_whole_tree:
            like = present[paths[0]]
            return {path: self._uncommitted_sides(path, present[path], like) for path in paths}
        if not (its_patches := [file for file in patches if file.paths == shown.paths]):
            raise self._has_changed(shown)
        patch = next((file for file in its_patches if file.patch == shown.patch), its_patches[-1])
        old = self._work.without_patch(self._loom, patch, present, self._refusal)
        return {path: _Sides(old[path], present[path]) for path in paths}

    def _uncommitted_sides(self, path: str, present: File | None, like: File | None) -> _Sides:
        """Return a file as it is committed and as it is now, with its weave if that leads from the one to the other."""
        committed, woven = self._loom.contents.in_tree("HEAD", path, like), self._loom.woven(path)
        if woven and woven.weave.texts() == lines_of(present):
            fit = weave_fitting.find(woven.weave, lines_of(committed))
            if fit and fit.edits <= fit.weave.edits:
                own = frozenset(fit.weave.edits - fit.edits)
                return _Sides(committed, present, woven._replace(weave=fit.weave), own)
        return _Sides(committed, present)

    def _woven_sides(self, woven: Woven) -> _Sides:
        assert self._work.whose
        weave, own = woven.weave, woven.edits_of(self._work.whose, "uncertain")
        later = weave.overwriting(own)
        old, new = (file_of(weave.texts(edits)) for edits in (weave.edits - later - own, weave.edits - later))
        return _Sides(old, new, woven, frozenset(own), frozenset(later))

    def _ends_of(self, shown: FileDiff) -> tuple[File | None, File | None]:
        """Return the two files that a diff compares, which for a rename have different paths."""
        return self._sides[self._real(shown.old_path or shown.path)].old, self._sides[self._real(shown.path)].new

    def _present_diffs(self, shown: Sequence[FileDiff]) -> dict[str, FileDiff]:
        """Return each file's diff as it is now. New files are compared apart, so that git finds no renames."""
        ends = {file.path: self._ends_of(file) for file in shown}
        new_files = {path: new for path, (old, new) in ends.items() if old is None}
        before = {path: old for path, (old, _) in ends.items() if old}
        after = {path: new for path, (old, new) in ends.items() if old}
        diffs = [*self._loom.contents.compare({}, new_files), *self._loom.contents.compare(before, after)]
        return {file.path: file for file in diffs}

    def _edits_in(self, picked: PickedFile, present: FileDiff | None) -> Iterator[tuple[str, PickedEdits]]:
        shown = picked.file
        old, new = self._ends_of(shown)
        if shown.masked:
            raise ConflictError(f"{self._refusal}: a secret was taken out of the patch of {names([shown.path])}.")
        if old is None and new is None and "160000" in shown.patch.partition("\n@@")[0]:
            raise ConflictError(f"{self._refusal}: {names([shown.path])} is a submodule. Use git for it.")
        has_same_kind = (old is None, new is None) == (shown.kind == "added", shown.kind == "deleted")
        if not has_same_kind and (picked.lines is None or new is None):
            raise self._has_changed(shown)
        if present is None and not shown.old_path:
            raise self._has_changed(shown)
        present = present or replace(shown, patch="", original=None)
        shown_rows, rows = picked_text.rows_of(shown), picked_text.rows_of(present)
        keys = picked_text.changed_keys(shown_rows)
        if picked.lines is not None and not picked.lines <= keys:
            raise InvalidError(f"A picked line is not a changed line in the diff of {names([shown.path])}.")
        is_whole = picked.lines is None or (shown.kind in ("added", "deleted") and picked.lines == keys)
        if _is_link(old) or _is_link(new) or shown.listed_only:
            lines = picked_text.changed_keys(rows)
            if picked.lines not in (None, keys):
                raise InvalidError(f"{names([shown.path])} can only be picked as a whole.")
            if shown.listed_only and content_id(shown) and content_id(present) not in ("", content_id(shown)):
                raise self._has_changed(shown)
            if not shown.listed_only and [row.text for row in rows] != [row.text for row in shown_rows]:
                raise self._has_changed(shown)
            is_whole = True
        elif (found := moved_lines.found_again(shown_rows, picked.lines or keys, rows)) is not None:
            lines = found
        else:
            raise self._has_changed(shown)
        for path, between in self._between(shown, rows, lines, is_whole=is_whole).items():
            weave, edits = self._edits_towards(path, between, lines)
            yield path, PickedEdits(weave, edits, is_whole, present, lines)

    def _between(
        self, shown: FileDiff, rows: list[picked_text.Row], lines: set[Key], *, is_whole: bool
    ) -> dict[str, File | None]:
        """Return the files on the way from the old side to the new one.

        For a commit they have only the picked changes, and for a drop all the others.
        """
        old, new = self._ends_of(shown)
        path, old_path = self._real(shown.path), self._real(shown.old_path or shown.path)
        start, end, apply = old, new, picked_text.with_only
        if self._purpose == "drop":
            start, end, apply = new, old, picked_text.without
        between = end
        if not (is_whole and lines == picked_text.changed_keys(rows)):
            old_content, new_content = (file.content if file else b"" for file in (old, new))
            if not picked_text.describes(rows, old_content, new_content):
                raise ConflictError(
                    f"{self._refusal}: git's filter hides a part of {names([path])}, so single lines cannot be picked."
                )
            with_the_mode = start or end
            assert with_the_mode
            between = File(with_the_mode.mode, apply(rows, lines, old_content, new_content))
        if between and start and end:
            takes_mode = is_whole and (mode_change(shown) or shown.listed_only)
            between = between._replace(mode=end.mode if takes_mode else start.mode)
        if path == old_path:
            return {path: between}
        if self._sides[old_path].new or self._sides[path].old:
            raise self._has_changed(shown)
        if self._purpose == "commit":  # lines cannot go in without the name of their file
            return {old_path: None, path: between}
        if is_whole:
            return {old_path: between, path: None}
        return {path: between}

    def _edits_towards(self, path: str, between: File | None, lines: set[Key]) -> tuple[Weave, set[Edit]]:
        """Return the file's weave, with the edits that lie between that version and the side that the purpose names."""
        sides = self._sides[path]
        present, found = sides.new, None
        if sides.woven:
            present, found = (
                file_of(sides.woven.weave.texts()),
                _own_edits_towards(sides, between, lines, self._purpose),
            )
        if self._work.is_whole_tree:
            is_reverted = self._purpose == "drop" and between == sides.old
            if is_reverted and not self._loom.contents.survives_git({path: present}):
                raise ConflictError(
                    f"{self._refusal}: git's filter hides a part of {names([path])}, which would be lost."
                )
            if found:  # only the order of its lines counts: here no work builds on other work
                between = found.between
        elif sides.woven:
            self._refuse_inexact(path, sides.woven, found.edits if found else sides.own)
            if found:
                return found.weave, found.edits
        weave = Weave(lines_of(sides.old))
        for number, version in enumerate((between, sides.new, present)):
            weave.add(lines_of(version), Authorship((EARLIER,)), 0, number)
        picked_step = 1 if self._purpose == "drop" else 0
        return weave, {edit for edit in weave.edits if edit.number == picked_step}

    def _refuse_inexact(self, path: str, woven: Woven, edits: Set[Edit]) -> None:
        if self._purpose == "drop" and any(edit.number in woven.inexact for edit in edits):
            raise ConflictError(f"{self._refusal}: git keeps only a filtered copy of what {names([path])} held before.")

    def _has_changed(self, shown: FileDiff) -> ConflictError:
        return ConflictError(
            f"{self._refusal}: the picked lines in {names([shown.path])} have changed since they were shown. "
            "Nothing was changed."
        )


def _own_edits_towards(sides: _Sides, between: File | None, lines: set[Key], purpose: Purpose) -> _Found | None:
    """Find the picked edits among the work's own. Returns None if the weave has other lines as changed than git."""
    assert sides.woven
    weave = sides.woven.weave
    start, end = weave.edits - sides.later - sides.own, sides.new
    if purpose == "drop":
        start, end = weave.edits - sides.later, sides.old
    if between == end:
        return _Found(weave, set(sides.own), between)
    fit = weave_fitting.fit(weave, lines_of(between), start, sides.own)
    if fit is None and between:
        fit = weave_fitting.fit(weave, _in_woven_order(sides, between, lines, purpose), start, sides.own)
    if fit is None:
        return None
    return _Found(fit.weave, fit.with_halves(start) ^ fit.edits, file_of(fit.weave.texts(fit.edits)))


def _in_woven_order(sides: _Sides, between: File, lines: set[Key], purpose: Purpose) -> list[bytes]:
    """Return the lines of `between`, with each picked one in its true place.

    Git lists all removed lines of a change before all added ones, although some of those may have stood above them.
    """
    assert sides.woven
    weave = sides.woven.weave
    new_edits = weave.edits - sides.later
    old_edits = new_edits - sides.own
    texts, old_number, new_number = [], 0, 0
    for line in (line for line in weave.lines if is_text(line.text)):
        is_old, is_new = line.is_in(old_edits), line.is_in(new_edits)
        old_number, new_number = old_number + int(is_old), new_number + int(is_new)
        is_picked = (is_old and ("-", old_number) in lines) or (is_new and ("+", new_number) in lines)
        is_shown = is_new if purpose == "drop" else is_old
        if is_shown != is_picked:
            texts.append(line.text)
    mode, *rest = lines_of(between)
    if Counter(texts) != Counter(filter(is_text, rest)):
        return [mode, *rest]
    return [mode, *texts, *(line for line in rest if not is_text(line))]


def _is_link(file: File | None) -> bool:
    return file is not None and file.mode == LINK
