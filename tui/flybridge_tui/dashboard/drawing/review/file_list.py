"""The files of a diff: as a list beside their rows, or as one line above them."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from rich.cells import cell_len

from flybridge.model import amounts
from flybridge.model.wording import one_line
from flybridge_tui.dashboard.drawing.line import Line, Span, fit, joined, spread, width_of
from flybridge_tui.dashboard.drawing.patches import LETTERS
from flybridge_tui.dashboard.drawing.review.file_lines import marks, role_of_authors, short_name
from flybridge_tui.dashboard.drawing.review.file_rows import INITIALS
from flybridge_tui.dashboard.state.review.file_progress import FileProgress

UNSEEN, BEGUN, SEEN = ("○", "muted"), ("◐", "warn"), ("✔", "good")
_MOST_TABS = 20
_WIDE = 36


def first_listed(count: int, current: int, height: int) -> int:
    """Return the index of the first file in sight, such that the current one is near the middle."""
    return max(0, min(current - height // 2, count - height))


def list_lines(files: Sequence[FileProgress], authors: Sequence[str], width: int) -> list[Line]:
    """Return a line for each of these files. `authors` are those of the whole diff."""
    sizes = [_size(progress) for progress in files]
    size_cells = max(map(width_of, sizes), default=0)
    author_cells = min(max(map(cell_len, authors), default=0) + 2, width // 4)
    if width < _WIDE:
        author_cells = INITIALS + 1
    lines = []
    for progress, size in zip(files, sizes, strict=True):
        right = [(" " * (size_cells - width_of(size)), ""), *size]
        if len(authors) > 1:
            right = [*fit(_authors(progress, authors, author_cells), author_cells), (" ", ""), *right]
        signs = marks(progress.file, in_words=False)
        if progress.comments:
            signs.append((" ✎", "teal" if all(one.comment.sent_to for one in progress.comments) else "warn"))
        room = width - width_of(right) - width_of(signs) - 3
        lines.append(spread([_progress(progress), (" ", ""), *_path(progress, room), *signs], right, width))
    return lines


def tabs(files: Sequence[FileProgress], current: int, width: int) -> Line:
    """Return a line of the files' names, scrolled far enough to show the current file."""
    first = max(0, current - 2)
    names = [_tab(one, is_current=first + n == current) for n, one in enumerate(files[first : first + _MOST_TABS])]
    while first < current and width_of(joined(names[: current - first + 1], "  ")) > width - 8:
        first, names = first + 1, names[1:]
    if first:
        names.insert(0, [(f"‹{first}", "faint")])
    return joined(names, "  ")


def _tab(progress: FileProgress, *, is_current: bool) -> Line:
    file = progress.file
    name = one_line(PurePosixPath(file.path).name, 40)
    glyph = LETTERS[file.diff.kind] if progress.unseen else SEEN
    return [glyph, (f" {name}", "bold" if is_current else "muted"), *marks(file, in_words=False)]


def _progress(progress: FileProgress) -> Span:
    if not progress.unseen:
        return SEEN
    if progress.is_begun:
        return BEGUN
    return UNSEEN


def _path(progress: FileProgress, cells: int) -> Line:
    """Return the file's name, after as many of its nearest folders as fit."""
    *folders, name = one_line(progress.file.path, 400).split("/")
    while folders and cell_len("/".join([*folders, name])) > cells:
        folders.pop(0)
    role = {"added": "good", "deleted": "bad strike"}.get(progress.file.diff.kind, "")
    if not progress.unseen or progress.file.is_generated:
        role = "muted"
    return [("".join(f"{folder}/" for folder in folders), "faint"), (one_line(name, max(4, cells)), role)]


def _authors(progress: FileProgress, everyone: Sequence[str], cells: int) -> Line:
    if not (names := progress.file.authors):
        return []
    others = f"+{len(names) - 1}" if names[1:] else ""
    if cells <= INITIALS + 1:
        return [(short_name(names[0], INITIALS) + others[:1], role_of_authors(progress.file, everyone))]
    return [(short_name(names[0], cells - len(others)) + others, role_of_authors(progress.file, everyone))]


def _size(progress: FileProgress) -> Line:
    entry = progress.file.entry
    parts = [(entry.added, "+", "good"), (entry.removed, "−", "bad")]
    return joined(([(sign + amounts.short(lines), role)] for lines, sign, role in parts if lines), " ")
