"""Finding the tests that a patch skips or deletes, and the assertions that it removes or guts."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import groupby

from flybridge.evidence.rules import syntax
from flybridge.evidence.rules.marks import mark
from flybridge.model.diff import FileDiff
from flybridge.model.file_roles import is_test
from flybridge.model.hunks import Hunk, PatchLine, hunks_of
from flybridge.model.wording import counted, listing
from flybridge.model.work_evidence import Flag

_SHARE_OF_A_MOVED_TEST = 0.6  # of its lines, which must stand among the added ones
_SHORTEST_TELLING_LINE = 8
_LIKENESS = 0.8
_LONGEST_COMPARED, _MOST_COMPARED = 200, 50


def weakened_in(files: Sequence[FileDiff]) -> list[Flag]:
    """Return a flag for each place where a patch weakens a test. What it only moves or renames is none."""
    tests = [(file, hunks) for file in files if (hunks := _hunks_with_tests(file))]
    patch = _Patch([hunk for _, hunks in tests for hunk in hunks])
    flags = []
    for file, hunks in tests:
        for hunk in hunks:
            found = {}
            if file.kind != "added":
                found = dict(patch.findings(hunk))
            for line, text in (dict(patch.empty_assertions(hunk)) | found).items():
                flags.append(mark("test_weakened", file.path, line.number, text))
    return flags


def _hunks_with_tests(file: FileDiff) -> list[Hunk]:
    if not syntax.SOURCE_FILE.search(file.path):
        return []
    if is_test(file.path):
        return hunks_of(file)
    if file.path.endswith(".rs"):  # whose tests stand beside the code
        return [hunk for hunk in hunks_of(file) if syntax.RUST_TESTS.search(str(hunk))]
    return []


class _Patch:
    """All changes to tests, since what one hunk removes another may add."""

    def __init__(self, hunks: list[Hunk]) -> None:
        lines = [line for hunk in hunks for line in hunk.lines]
        self._added = {_bare(line) for line in lines if line.sign == "+"}
        self._removed = {_bare(line) for line in lines if line.sign == "-"}
        self._new_names = {name for hunk in hunks for name, _ in _tests_in(hunk.lines, "+")}
        self._old_names = {name for hunk in hunks for name, _ in _tests_in(hunk.lines, "-")}

    def findings(self, hunk: Hunk) -> Iterator[tuple[PatchLine, str]]:
        old_tests, new_tests = _tests_in(hunk.lines, "-"), _tests_in(hunk.lines, "+")
        brand_new = [body for name, body in new_tests if name not in self._old_names]
        lost = [(name, body) for name, body in old_tests if name not in self._new_names and not self._has_moved(body)]
        if len(lost) > len(brand_new):  # else each was renamed or rewritten
            yield lost[0][1][0], f"deleted {counted(len(lost), 'test')}: {listing((name for name, _ in lost), 3)}"
            return
        of_new_tests = set()
        if not old_tests:
            of_new_tests = {line for body in brand_new for line in body}
        yield from self._skips(hunk)
        of_old_tests = {line for _, body in old_tests for line in body if self._has_moved(body)}
        left_out = of_new_tests | of_old_tests
        yield from self._assertions([line for line in hunk.lines if line not in left_out])

    def empty_assertions(self, hunk: Hunk) -> Iterator[tuple[PatchLine, str]]:
        """Yield the hunk's first new `assert True`. The same work may have written the test, and then gutted it."""
        for line in _assertions_in(hunk.lines, "+"):
            if syntax.asserts_true(line.text) and _bare(line) not in self._removed:
                yield line, f"asserts nothing: {line.text}"
                return

    def _has_moved(self, body: list[PatchLine]) -> bool:
        telling = [_bare(line) for line in body[1:] if len(_bare(line)) >= _SHORTEST_TELLING_LINE]
        return bool(telling) and sum(text in self._added for text in telling) >= _SHARE_OF_A_MOVED_TEST * len(telling)

    def _skips(self, hunk: Hunk) -> Iterator[tuple[PatchLine, str]]:
        """Yield the skips that are put on a test that was there before, and that take no other skip's place."""
        for _, group in groupby(hunk.lines, key=lambda line: line.sign == " "):
            block = list(group)
            has_new_test = any(name not in self._old_names for name, _ in _tests_in(block, "+"))
            if has_new_test or any(line.sign == "-" and syntax.is_skip(line.text) for line in block):
                continue
            for line in block:
                if line.sign == "+" and syntax.is_skip(line.text) and _bare(line) not in self._removed:
                    yield line, f"skips tests: {line.text}"

    def _assertions(self, lines: list[PatchLine]) -> Iterator[tuple[PatchLine, str]]:
        removed = [line for line in _assertions_in(lines, "-") if _bare(line) not in self._added]
        added = [line for line in _assertions_in(lines, "+") if _bare(line) not in self._removed]
        if not removed:
            return
        exact = [line for line in removed if not syntax.is_loose(line.text)]
        loose = [line for line in added if syntax.is_loose(line.text)]
        if empty := [line for line in added if syntax.always_holds(line.text)]:
            yield empty[0], f"gutted an assertion: {empty[0].text}"
        elif len(removed) > len(added) and all(line in loose or _is_edited(line, removed) for line in added):
            yield removed[0], f"removed {counted(len(removed) - len(added), 'assertion')}: {removed[0].text}"
        elif loose and len(exact) > len(added) - len(loose):
            yield loose[0], f"loosened an assertion: {loose[0].text}"


def _bare(line: PatchLine) -> str:
    return re.sub(r"\s", "", line.text)


def _is_edited(assertion: PatchLine, removed: list[PatchLine]) -> bool:
    """True if an added assertion is a removed one with a small change. A new one may well stand for several."""
    earlier = [line.text[:_LONGEST_COMPARED] for line in removed[:_MOST_COMPARED]]
    return bool(get_close_matches(assertion.text[:_LONGEST_COMPARED], earlier, n=1, cutoff=_LIKENESS))


def _tests_in(lines: Sequence[PatchLine], sign: str) -> list[tuple[str, list[PatchLine]]]:
    """Return each test whose first line is added, or removed, with its lines as far as they have that sign."""
    tests: list[tuple[str, list[PatchLine]]] = []
    is_in_test = is_announced = False
    for line in (line for line in lines if line.sign in (sign, " ")):
        name = syntax.name_of_test(line.text, is_announced=is_announced)
        is_announced = syntax.announces_test(line.text) or (is_announced and syntax.is_attribute(line.text))
        if line.sign == " ":
            is_in_test = False
        elif name:
            is_in_test = True
            tests.append((name, [line]))
        elif is_in_test:
            tests[-1][1].append(line)
    return tests


def _assertions_in(lines: Sequence[PatchLine], sign: str) -> list[PatchLine]:
    """Return the added, or the removed, assertions. A check that only guards a test's set-up is none."""
    side = [line for line in lines if line.sign in (sign, " ")]
    above = ["", *(line.text for line in side)]
    pairs = zip(side, above, strict=False)
    return [line for line, before in pairs if line.sign == sign and syntax.is_assertion(line.text, before)]
