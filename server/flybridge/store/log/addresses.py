"""Remembering each mirror's database address, because hosts pass few environment variables on to servers and hooks.

The address is kept outside the project, so that a cloned repository cannot point anyone at a database.
"""

from contextlib import suppress
from pathlib import Path

from flybridge import stored_paths
from flybridge.model.record import Value
from flybridge.store.disk import replace_file
from flybridge.store.folder import Folder
from flybridge.store.user.user_data import data_folder, key_of


class Remembered(Value):
    address: str  # without the password
    name: str


def recall(folder: Folder) -> Remembered | None:
    with suppress(OSError, ValueError):
        return Remembered.model_validate_json(_file(folder).read_bytes())
    return None


def remember(folder: Folder, address: str, name: str) -> None:
    if recall(folder) != (latest := Remembered(address=address, name=name)):
        with suppress(OSError):  # the variable still works
            _file(folder).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            replace_file(_file(folder), latest.model_dump_json(indent=2).encode())


def forget(folder: Folder) -> None:
    _file(folder).unlink(missing_ok=True)


def _file(folder: Folder) -> Path:
    return data_folder() / stored_paths.DATABASES / f"{key_of(folder.path)}.json"
