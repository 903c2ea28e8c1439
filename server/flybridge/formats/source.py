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
        """Its path, which inside the project is the same in every clone."""
        path = self.path.resolve()
        inside = self._project and path.is_relative_to(project := self._project.resolve())
        return (path.relative_to(project) if inside else path).as_posix()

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
        """The file's JSON object. Empty for a folder, or for other JSON."""
        parsed = None if self.is_folder else _parsed(self.content, str(self.path))
        return parsed if isinstance(parsed, dict) else {}

    def objects(self, listed: object, what: str) -> Iterator[tuple[str, Document]]:
        """The objects of a JSON list, each with the words that find it in the file."""
        if not isinstance(listed, list):
            raise InvalidError(f"{self.path}: {what} should be a list.")
        for number, item in enumerate(listed):
            if not isinstance(item, dict):
                raise InvalidError(f"{self.path}: {what}[{number}] should be a JSON object.")
            yield f"{what}[{number}]", item

    def one_by_one(self, records: Sequence[T]) -> Iterator[T]:
        """The records that will become tasks: within the limit, and showing progress."""
        if len(records) > TASKS_PER_BOARD:
            raise InvalidError(
                f"{self.path} has {len(records):,} tasks, and a board holds at most {TASKS_PER_BOARD:,}. Split it."
            )
        vars(self).pop("content", None)  # it has been parsed, and is as large as all that is made of it
        return progress.each("Reading", records, "tasks")


def _parsed(content: bytes, name: str) -> object:
    """The quick parser makes no copy of the text. The other reads more encodings, and words every refusal."""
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
