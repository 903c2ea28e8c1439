"""Every format. On import, the first that recognises a file reads it."""

from importlib import import_module

from flybridge.formats.format import Format
from flybridge.formats.task_folders import task_folder
from flybridge.hosts import registry


def _known(*modules: str) -> list[Format]:
    return [import_module(f"{__package__}.known.{name}").FORMAT for name in modules]


def _hosts_task_lists() -> list[Format]:
    """Return a format for each host that keeps task lists of its own."""
    formats = []
    for host in registry.hosts():
        if lists := registry.task_lists_of(host.name):
            formats.append(task_folder(lists.format_name, host.title, file_name=lists.file_name, places=lists.places))
    return formats


FORMATS: list[Format] = [
    *_known("checklist", "beads"),  # these two first, because the others need the file to be a single JSON value
    *_known("board_json", "task_master", "shrimp", "dot_tasks"),
    *_hosts_task_lists(),
    *_known("mermaid", "markdown"),
]
READERS = {format.title: format.reader for format in FORMATS if format.reader}
WRITERS = {format.name: format.write for format in FORMATS if format.write}
