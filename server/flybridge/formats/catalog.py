"""Every format. On import, the first that recognises a file reads it."""

from importlib import import_module

from flybridge.formats.format import Format

_MODULES = (
    "checklist",
    "beads",  # these two first, because the others need the file to be a single JSON value
    "board_json",
    "task_master",
    "shrimp",
    "dot_tasks",
    "claude_code",
    "mermaid",
    "markdown",
)
FORMATS: list[Format] = [import_module(f"{__package__}.known.{name}").FORMAT for name in _MODULES]
READERS = {format.title: format.reader for format in FORMATS if format.reader}
WRITERS = {format.name: format.write for format in FORMATS if format.write}
