"""Finding, in a file's change, the parts that open calls have spelled out.

A call's own text is applied to the old content. Where the new content has the result, that step is the call's, to the
very line. Whatever else differs is a change of its own. So a wrong prediction costs no line: the rest takes it back.
"""

from __future__ import annotations

from collections import Counter

from flybridge.edits.new_content import rewritten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from flybridge.edits.rewrite import Rewrite

TRIVIAL_BYTES = 6  # a line such as `}` or `return` is anybody's


class Step:
    def __init__(self, token: str, content: bytes | None, share: float) -> None:
        self.token = token  # of the call
        self.content = content  # after this step; None if there is no file
        self.share = share  # of its changes that the new content has


def steps_between(old: bytes | None, new: bytes | None, spelled: Mapping[str, Sequence[Rewrite]]) -> list[Step]:
    """Return the steps that lead from the old content towards the new. `spelled` has each call's rewrites."""
    alone = [_best_step(token, rewrites, old, new) for token, rewrites in spelled.items()]
    if exact := [step for step in alone if step.content == new != old]:
        return exact if len(exact) == 1 else []  # of two calls that say the same, either may have run
    steps: list[Step] = []
    for token, rewrites in sorted(spelled.items(), key=lambda item: not _replaces_all(item[1])):
        step = _best_step(token, rewrites, steps[-1].content if steps else old, new)
        if step.share > 0.5:
            steps.append(step)
    return steps


def _replaces_all(rewrites: Sequence[Rewrite]) -> bool:
    return any(rewrite.kind == "whole" for rewrite in rewrites)


def _best_step(token: str, rewrites: Sequence[Rewrite], old: bytes | None, new: bytes | None) -> Step:
    """Return the better of two predictions, since some tools follow a file's line endings and some do not."""
    newlines = [b"\n", b"\r\n"] if old and b"\r\n" in old else [b"\n"]
    contents = [rewritten(old, rewrites, newline) for newline in newlines]
    is_in_place = all(_stands_in(new, rewrite) for rewrite in rewrites)
    steps = [Step(token, content, _share(old, content, new, is_in_place=is_in_place)) for content in contents]
    return max(steps, key=lambda step: (step.share, step.content == new))


def _stands_in(content: bytes | None, rewrite: Rewrite) -> bool:
    """Return whether the content has an edit's whole new text, with the lines around it that the edit keeps."""
    wanted = rewrite.new.encode(errors="replace").replace(b"\r\n", b"\n")
    return bool(rewrite.old) and wanted in (content or b"").replace(b"\r\n", b"\n")


def _share(old: bytes | None, predicted: bytes | None, new: bytes | None, *, is_in_place: bool) -> float:
    """Return how much of the predicted change has happened, on its weaker side. A line counts by its length."""
    if predicted == old:
        return 0
    if predicted == new:
        return 1
    if predicted is None or new is None:
        return 0
    expected, happened = _line_changes(old, predicted), _line_changes(old, new)
    only_adds_trivial_lines = not -expected and all(len(line.strip()) <= TRIVIAL_BYTES for line in +expected & happened)
    if only_adds_trivial_lines and not is_in_place:
        return 0
    sides = [(+expected, +happened), (-expected, -happened)]  # the added lines, and the removed ones
    return min((_weight(wanted & found) / _weight(wanted) for wanted, found in sides if wanted), default=0)


def _weight(lines: Counter[bytes]) -> int:
    return sum((len(line.strip()) + 1) * count for line, count in lines.items())


def _line_changes(old: bytes | None, new: bytes) -> Counter[bytes]:
    changes = Counter(new.splitlines(keepends=True))
    changes.subtract((old or b"").splitlines(keepends=True))
    return changes
