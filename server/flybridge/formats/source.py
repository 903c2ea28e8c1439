"""The file or folder that is to be imported: read at most once, and within the limits."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pydantic_core import from_json

from flybridge.model.errors import InvalidError
from flybridge.model.limits import IMPORT_BYTES, TASKS_PER_BOARD
from flybridge.model.nesting import too_deep
from flybridge.model.record import Document
from flybridge.store import progress
from flybridge.store.disk import parse_json

T = TypeVar("T")


class Source:
    def __init__(self, path: Path, now: float = 0, project: Path | None = None) -> None:
        self.path = path
        self.now = now
        self.is_folder = path.is_dir()
        self._project = project

    @property
    def place(self) -> str:
        """Return the source's path. Inside the project it is relative, so that it is the same in every clone."""
        path = self.path.resolve()
        if self._project and path.is_relative_to(project := self._project.resolve()):
            path = path.relative_to(project)
        return path.as_posix()

    @cached_property
    def content(self) -> bytes:
        check_size(self.path, [self.path])
        return read_bytes(self.path)

    @property
    def text(self) -> str:
        try:
            return self.content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object[: error.start].count(b"\n") + 1
            raise InvalidError(f"{self.path} is not UTF-8 text (line {line}). Save it as UTF-8.") from error

    @cached_property
    def document(self) -> Document:
        """Return the file's JSON object. It is empty for a folder, and for JSON that is not an object."""
        if self.is_folder:
            return {}
        parsed = _parsed(self.content, str(self.path))
        if not isinstance(parsed, dict):
            return {}
        return parsed

    def objects(self, listed: object, what: str) -> Iterator[tuple[str, Document]]:
        """Yield each object of a JSON list with its location, such as `tasks[3]`. Raises for anything else."""
        if not isinstance(listed, list):
            raise InvalidError(f"{self.path}: {what} should be a list.")
        for number, item in enumerate(listed):
            if not isinstance(item, dict):
                raise InvalidError(f"{self.path}: {what}[{number}] should be a JSON object.")
            yield f"{what}[{number}]", item

    def one_by_one(self, records: Sequence[T]) -> Iterator[T]:
        """Iterate over the records that will become tasks, showing progress. Raises if a board cannot hold so many."""
        if len(records) > TASKS_PER_BOARD:
            raise InvalidError(
                f"{self.path} has {len(records):,} tasks, and a board holds at most {TASKS_PER_BOARD:,}. Split it."
            )
        vars(self).pop("content", None)  # free the cached bytes, which are parsed by now and take much memory
        return progress.each("Reading", records, "tasks")


def _parsed(content: bytes, name: str) -> object:
    """Parse JSON with pydantic's fast parser, which does not copy the text.

    If that fails, fall back on `parse_json`, which reads more encodings and gives clear error messages.
    """
    with suppress(ValueError):
        if not too_deep(parsed := from_json(content)):
            return parsed
    return parse_json(content, name)


def check_size(name: Path, files: Sequence[Path]) -> None:
    size = sum(file.stat().st_size for file in files)
    if size > IMPORT_BYTES:
        raise InvalidError(f"{name} is larger than the {IMPORT_BYTES // 2**20} MB that an import may be. Split it.")


def read_bytes(file: Path) -> bytes:
    if not file.is_file():
        raise InvalidError(f"{file} is not an ordinary file. Save its content to one, and import that.")
    return file.read_bytes()
