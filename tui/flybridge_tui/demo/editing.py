"""Carrying out a script's edits, in files that other agents and the person may have changed."""

from pathlib import Path

from flybridge.model.wording import one_line
from flybridge_tui.demo.scratch import write_file
from flybridge_tui.demo.script import Edit, Remark

_COMMENTS = {".py": "# {}", ".md": "> {}", ".html": "{{# {} #}}"}


def apply(checkout: Path, change: Edit | Remark) -> None:
    """Applying a change twice is the same as once. One whose place in the file is gone changes nothing."""
    file = checkout / change.path
    text = file.read_text(encoding="utf-8", errors="replace") if file.exists() else ""
    if isinstance(change, Remark):
        comment = _COMMENTS.get(file.suffix, "{}").format(f"From the project's owner: {one_line(change.text)}")
        write_file(file, text if comment in text else f"{text}\n{comment}\n")
    elif not change.old:
        write_file(file, change.new)
    elif change.old in text and not (change.new and change.new in text):
        write_file(file, text.replace(change.old, change.new, 1))
