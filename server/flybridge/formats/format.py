"""The interface that each import or export format implements."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic_core import to_json

from flybridge.formats.imports.batch import Batch
from flybridge.formats.source import Source
from flybridge.model.event import Event
from flybridge.model.task import Task
from flybridge.model.wording import escaped
from flybridge.model.workflow import Workflow
from flybridge.store.board import Board
from flybridge.store.folder import Folder


class Selection(NamedTuple):
    """What to export: the whole board, or one workflow."""

    folder: Folder
    board: Board
    workflow: Workflow | None
    now: float

    def tasks(self) -> list[Task]:
        if self.workflow:
            return self.board.tasks(workflow_id=self.workflow.id)
        return self.board.tasks()

    def includes(self, event: Event) -> bool:
        return self.workflow is None or event.workflow_id == self.workflow.id


@dataclass(frozen=True)
class Reader:
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Batch]
    places: tuple[str, ...] = ()  # glob patterns for where the format's tool keeps its files in a project
    advice: Callable[[Path], str] = lambda _: ""  # a hint for a folder that the tool uses but that has no file to read


@dataclass(frozen=True)
class Format:
    name: str  # as `export --format` takes it
    title: str
    reader: Reader | None = None
    write: Callable[[Selection], Mapping[str, str]] | None = None  # texts by file name, the main one first


def json_text(value: object) -> str:
    """Return the value as indented JSON, with control characters escaped so that it is safe to print."""
    return escaped(to_json(value, indent=2, inf_nan_mode="null").decode()) + "\n"
