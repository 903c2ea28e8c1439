"""The rows of a patch."""

from collections.abc import Sequence

from flybridge.model.diff import FileDiff
from flybridge.model.evidence import ChangedFile
from flybridge.model.wording import counted, one_line
from flybridge_tui.dashboard.drawing.code import code
from flybridge_tui.dashboard.drawing.line import Line, fit, spread, tinted
from flybridge_tui.dashboard.state.diff_rows import Row, rows_of

LETTERS = {"added": ("A", "good"), "modified": ("M", "accent"), "deleted": ("D", "bad"), "renamed": ("R", "violet")}
_SIGNS = {"added": ("+ ", "good"), "removed": ("- ", "bad"), "same": ("  ", "")}
_MOST_ROWS = 200  # of one file in a preview


def heading(file: FileDiff | ChangedFile, marks: Line, width: int) -> Line:
    path = f"{file.old_path} → {file.path}" if file.old_path else file.path
    counts = [*marks, (f"  +{file.added:,}", "good"), (f" −{file.removed:,}", "bad")]
    return tinted(spread([LETTERS[file.kind], (f" {one_line(path, 400)}", "bold")], counts, width), "linked")


def code_line(path: str, row: Row, margin: Line, width: int, shift: int = 0) -> Line:
    """Return one added, removed or unchanged line after its margin, scrolled left by `shift` characters."""
    text = _shifted(code(path, row.text, row.partner, f"{row.kind}-word"), shift)
    line = fit([*margin, _SIGNS[row.kind], *text], width)
    if row.kind == "same":
        return line
    return tinted(line, row.kind)


def patch_lines(files: Sequence[FileDiff], width: int) -> list[Line]:
    lines: list[Line] = []
    for file in files:
        _, *rows = rows_of(0, file)
        lines.append(heading(file, [], width))
        for row in rows[:_MOST_ROWS]:
            if row.kind in _SIGNS:
                margin = [(f"{row.old or row.new or '':>4} ", "faint")]
                lines.append(code_line(file.path, row, margin, width))
            else:
                lines.append([(one_line(row.text), "faint")])
        if more := rows[_MOST_ROWS:]:
            lines.append([(f"… and {counted(len(more), 'more row')}", "muted")])
    return lines


def _shifted(line: Line, characters: int) -> Line:
    """Return the line without its first characters."""
    shifted = []
    for text, role in line:
        shifted.append((text[characters:], role))
        characters = max(0, characters - len(text))
    return shifted
