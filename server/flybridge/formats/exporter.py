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
    """Return the export's texts by file name, the main file first.

    They are read in one transaction, so they are consistent even if another process writes meanwhile.
    """
    if not store.exists() and not store.was_deleted():
        raise NotFoundError(f"There is no board at {store.folder.path}, so there is nothing to export.")
    board = store.read()
    with board.index.transaction():
        workflow = None
        if workflow_id is not None:
            workflow = board.workflow(workflow_id)
        texts = WRITERS[format](Selection(store.folder, board, workflow, store.now()))
    return {name: _without_secrets(name, text) for name, text in texts.items()}


def _without_secrets(name: str, text: str) -> str:
    """Mask the secrets in an exported text. Patches are stored unmasked, and records of earlier versions may be too."""
    if not name.endswith(".json"):
        return text  # the other formats' writers mask each text themselves, before they escape it
    safe = document = json.loads(text)
    if "patches" in document:  # before the general masking, so that each patch that held a secret is marked as such
        safe = safe | {"patches": {key: without_secrets(one.encode()).decode() for key, one in safe["patches"].items()}}
    safe = masked_value(safe)
    if safe == document:
        return text
    return json_text(safe)


def save(store: Store, texts: Mapping[str, str], output: Path) -> list[Path]:
    """Write the exported texts, and return the paths of the files.

    `output` is either a folder, or the path of the main file. In the second case the other files go beside it.
    """
    is_folder = output.is_dir() or (len(texts) > 1 and not output.suffix and not output.exists())
    if is_folder:
        files = [output / name for name in texts]
    else:
        files = [output.with_name(name) for name in texts]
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
