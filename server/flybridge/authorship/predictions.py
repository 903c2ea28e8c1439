"""Finding the parts of a file's change that open calls have spelled out.

A call's own text is applied to the old content. If the new content has the result, that step belongs to the call, line
for line. Whatever else differs is recorded as a further change. So a wrong prediction loses no line, since that further
change corrects it.
"""

from __future__ import annotations

from collections import Counter

from flybridge.edits.new_content import rewritten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from flybridge.edits.rewrite import Rewrite

TRIVIAL_BYTES = 6  # a line this short, such as `}` or `return`, says nothing of who wrote it


class Step:
    """The predicted content of a file after one call's rewrites."""

    def __init__(self, token: str, content: bytes | None, share: float) -> None:
        self.token = token  # of the call
        self.content = content  # after this step; None if there is no file
        self.share = share  # how much of the step the new content has, from 0 to 1


def steps_between(old: bytes | None, new: bytes | None, spelled: Mapping[str, Sequence[Rewrite]]) -> list[Step]:
    """Return the announced edits that can be seen in the new content, in the order in which they apply.

    `spelled` has the rewrites that each call announced, by the call's token. An edit counts if more than half of its
    changed lines are there.
    """
    alone = [_best_step(token, rewrites, old, new) for token, rewrites in spelled.items()]
    if exact := [step for step in alone if step.content == new != old]:
        if len(exact) > 1:
            return []  # two calls predict the same content, and either may have run
        return exact
    steps: list[Step] = []
    content = old
    for token, rewrites in sorted(spelled.items(), key=lambda item: not _replaces_all(item[1])):
        step = _best_step(token, rewrites, content, new)
        if step.share > 0.5:
            steps.append(step)
            content = step.content
    return steps


def _replaces_all(rewrites: Sequence[Rewrite]) -> bool:
    return any(rewrite.kind == "whole" for rewrite in rewrites)


def _best_step(token: str, rewrites: Sequence[Rewrite], old: bytes | None, new: bytes | None) -> Step:
    """Predict the content after a call's rewrites.

    For a file with CRLF both line endings are tried, since some tools follow the file's and some do not.
    """
    newlines = [b"\n"]
    if old and b"\r\n" in old:
        newlines.append(b"\r\n")
    contents = [rewritten(old, rewrites, newline) for newline in newlines]
    is_in_place = all(_has_new_text(new, rewrite) for rewrite in rewrites)
    steps = [Step(token, content, _share(old, content, new, is_in_place=is_in_place)) for content in contents]
    return max(steps, key=lambda step: (step.share, step.content == new))


def _has_new_text(content: bytes | None, rewrite: Rewrite) -> bool:
    """True if the content has an edit's whole new text, including the unchanged lines around the change."""
    wanted = rewrite.new.encode(errors="replace").replace(b"\r\n", b"\n")
    return bool(rewrite.old) and wanted in (content or b"").replace(b"\r\n", b"\n")


def _share(old: bytes | None, predicted: bytes | None, new: bytes | None, *, is_in_place: bool) -> float:
    """Return how much of the predicted change has happened, from 0 to 1.

    Added and removed lines are measured apart, and the lower share counts. Each line is weighted by its length.
    """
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
    """Return how many more times each line occurs in `new` than in `old`. A removed line's count is negative."""
    changes = Counter(new.splitlines(keepends=True))
    changes.subtract((old or b"").splitlines(keepends=True))
    return changes
