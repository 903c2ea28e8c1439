"""Exporting a board: rendering it in a format, and saving the files."""

import json
from collections.abc import Mapping
from pathlib import Path

from flybridge.formats.catalog import WRITERS
from flybridge.formats.format import Selection, json_text
from flybridge.model.errors import InvalidError, NotFoundError, StorageError
from flybridge.model.patch import without_secrets
from flybridge.store.disk import replace_file
from flybridge.store.masked_records import masked_value
from flybridge.store.store import Store


def render(store: Store, format: str, workflow_id: int | None = None) -> Mapping[str, str]:
    """Texts by file name, the main one first. They show one moment of the board, whoever writes meanwhile."""
    if not store.exists() and not store.was_deleted():
        raise NotFoundError(f"There is no board at {store.folder.path}, so there is nothing to export.")
    board = store.read()
    with board.index.transaction():
        workflow = None if workflow_id is None else board.workflow(workflow_id)
        texts = WRITERS[format](Selection(store.folder, board, workflow, store.now()))
    return {name: _without_secrets(name, text) for name, text in texts.items()}


def _without_secrets(name: str, text: str) -> str:
    """Return an exported text, masked. Patches hold secrets as they are, and so may what earlier versions stored."""
    if not name.endswith(".json"):
        return text  # its writer masks each text before it escapes it
    safe = document = json.loads(text)
    if "patches" in document:  # first, so that each is marked
        safe = safe | {"patches": {key: without_secrets(one.encode()).decode() for key, one in safe["patches"].items()}}
    safe = masked_value(safe)
    return text if safe == document else json_text(safe)


def save(store: Store, texts: Mapping[str, str], output: Path) -> list[Path]:
    """`output` is a folder, or the main file, beside which the others go."""
    is_folder = output.is_dir() or (len(texts) > 1 and not output.suffix and not output.exists())
    files = [output / name if is_folder else output.with_name(name) for name in texts]
    if not is_folder:
        files[0] = output
    if len(set(files)) < len(files):
        raise InvalidError(f"{output.name} is the name of another file of this export. Give a folder as the output.")
    if files[0].resolve().is_relative_to(store.folder.path):
        raise InvalidError(
            f"{output} is inside the board, whose files an export must not replace. Choose another place."
        )
    for file, text in zip(files, texts.values(), strict=True):
        try:
            _write(file, text.encode())
        except OSError as error:
            raise StorageError(f"{file} cannot be written: {error.strerror}.") from error
    return files


def _write(file: Path, content: bytes) -> None:
    if file.exists() and not file.is_file():
        file.write_bytes(content)  # a device or a pipe, which must not be replaced
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
        replace_file(file.resolve(), content)
