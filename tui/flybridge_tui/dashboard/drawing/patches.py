"""The rows of a patch."""

from collections.abc import Sequence

from flybridge.model.diff import FileDiff
from flybridge.model.evidence import ChangedFile
from flybridge.model.wording import counted, one_line
from flybridge_tui.dashboard.drawing.code import code
from flybridge_tui.dashboard.drawing.line import Line, fit, spread, tinted
from flybridge_tui.dashboard.state.review.rows import Row, rows_of

LETTERS = {"added": ("A", "good"), "modified": ("M", "accent"), "deleted": ("D", "bad"), "renamed": ("R", "violet")}
_SIGNS = {"added": ("+ ", "good"), "removed": ("- ", "bad"), "same": ("  ", "")}
_MOST_ROWS = 200  # of one file in a preview


def heading(file: FileDiff | ChangedFile, marks: Line, width: int) -> Line:
    path = f"{file.old_path} → {file.path}" if file.old_path else file.path
    counts = [*marks, (f"  +{file.added:,}", "good"), (f" −{file.removed:,}", "bad")]
    return tinted(spread([LETTERS[file.kind], (f" {one_line(path, 400)}", "bold")], counts, width), "linked")


def code_line(row: Row, margin: Line, text: Line, width: int, *, is_seen: bool = False) -> Line:
    """Return one added, removed or unchanged line after its margin. A change that is seen loses its background."""
    sign = _SIGNS[row.kind]
    if row.part and row.part[0]:
        sign = ("↪ ", "faint")
    line = fit([*margin, sign, *text], width)
    if row.kind == "same" or is_seen:
        return line
    return tinted(line, row.kind)


def patch_lines(files: Sequence[FileDiff], width: int) -> list[Line]:
    lines: list[Line] = []
    for file in files:
        rows = rows_of(file)
        lines.append(heading(file, [], width))
        for row in rows[:_MOST_ROWS]:
            if row.kind in _SIGNS:
                margin = [(f"{row.old or row.new or '':>4} ", "faint")]
                lines.append(code_line(row, margin, code(file.path, row.text, row.partner, f"{row.kind}-word"), width))
            else:
                lines.append([(one_line(row.text), "faint")])
        if more := rows[_MOST_ROWS:]:
            lines.append([(f"… and {counted(len(more), 'more row')}", "muted")])
    return lines
