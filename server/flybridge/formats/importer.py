"""Importing a path: finding the task file, telling its format, and adding what it holds."""

from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from flybridge.board.caller import Caller
from flybridge.formats.catalog import READERS
from flybridge.formats.format import Reader
from flybridge.formats.imports import apply
from flybridge.formats.imports.batch import Batch, ImportReport
from flybridge.formats.known.checklist import plans_in
from flybridge.formats.source import Source
from flybridge.model.errors import InvalidError, NotFoundError
from flybridge.model.wording import explain, listing
from flybridge.store import progress
from flybridge.store.gc_pause import collector_paused

__all__ = ["ImportReport", "find_importable", "import_path"]

_PLACES = [place for reader in READERS.values() for place in reader.places]
_LARGEST_LOOK_BYTES = 4 * 1024 * 1024


def import_path(caller: Caller, path: Path, *, dry_run: bool = False, whole_board: bool = False) -> ImportReport:
    """Import the tasks in a file or folder, or with `dry_run` only report what would be imported.

    With `whole_board`, a Flybridge export also brings its agents and their mail, if this board has no events yet.
    Pass it only for a file that the person named: a file that came with a clone must not forge messages from them.
    """
    if path.resolve() == caller.store.folder.path:
        raise InvalidError(f"{path} is this board itself, so there is nothing to import.")
    with collector_paused(), progress.stage("Importing"):
        batch = read(path, caller.store.folder.root, caller.store.now())
        if not whole_board:
            batch.whole_board = None
        if dry_run:
            return apply.preview(caller.store.read(), batch)
        return apply.add(caller, batch)


def find_importable(root: Path) -> list[Path]:
    """Return the project's Markdown plans, and other tools' task files and folders that are in their usual places."""
    return list(dict.fromkeys([*filter(_holds_tasks, _matches(root, _PLACES)), *plans_in(root)]))


def read(path: Path, project: Path, now: float) -> Batch:
    try:
        source = Source(path, now, project)
        if source.is_folder and _reader_of(source) is None:
            source = Source(_only_source_in(path), now, project)
        if reader := _reader_of(source):
            return reader.read(source)
    except FileNotFoundError as error:
        raise NotFoundError(f"There is no file or folder {error.filename}.{_advice(path.parent)}") from error
    except OSError as error:
        raise InvalidError(f"{error.filename or path} cannot be read: {error.strerror}.") from error
    except ValidationError as error:
        raise InvalidError(f"{path} cannot be imported: {explain(error)}.") from error
    except PydanticSerializationError as error:
        raise InvalidError(f"{path} holds a value that cannot be stored: {error}.") from error
    raise _unknown(path)


def _reader_of(source: Source) -> Reader | None:
    return next((reader for reader in READERS.values() if reader.recognises(source)), None)


def _only_source_in(folder: Path) -> Path:
    """Return the one task file or folder under `folder`. Raises if there is none, or if there are several.

    `folder` may be the project's root, or any folder between that and a tool's usual place.
    """
    tails = (place.split("/", depth)[-1] for place in _PLACES for depth in range(place.count("/") + 1))
    candidates = _matches(folder, [tail for tail in tails if tail != "*"])
    # If no candidate is readable, pick a broken one, so that the error names that file and its fault.
    found = list(filter(_holds_tasks, candidates)) or list(filter(Path.is_file, candidates))[:1]
    # Prefer a tool's own file to a Markdown plan, since its tasks were often generated from that plan.
    found = [path for path in found if path.suffix != ".md"] or found
    if len(found) > 1:
        raise InvalidError(f"{folder} holds several sets of tasks: {listing(map(str, found))}. Import one at a time.")
    if not found:
        raise _unknown(folder)
    return found[0]


def _matches(folder: Path, patterns: list[str]) -> list[Path]:
    return list(dict.fromkeys(path for pattern in patterns for path in sorted(folder.glob(pattern))))


def _holds_tasks(path: Path) -> bool:
    """True if some reader recognises the path. A large file counts without being read, to keep the search fast."""
    with suppress(OSError, InvalidError):
        source = Source(path)
        if not source.is_folder and path.stat().st_size > _LARGEST_LOOK_BYTES:
            return True
        return _reader_of(source) is not None
    return False


def _unknown(path: Path) -> InvalidError:
    return InvalidError(f"{path} holds no tasks in a format that Flybridge reads: {listing(READERS)}.{_advice(path)}")


def _advice(folder: Path) -> str:
    return "".join(f" {advice}" for reader in READERS.values() if (advice := reader.advice(folder)))
