"""The witness of a wipe: one file that still lacks its lines. Until that changes, the wipe still holds."""

import json
import os
from contextlib import suppress
from pathlib import Path

from flybridge import stored_paths, system
from flybridge.store.disk import replace_file, stamp
from flybridge.store.live.signals import file_name
from flybridge.store.store import Store


def note(store: Store, token: str, file: Path | None) -> None:
    """Note the witness of the wipe by the call with this token, as it is now. With None, it is never checked again."""
    folder = store.folder.path / stored_paths.WITNESSES
    system.make_folders(store.folder.path, folder)
    name = str(file or "")
    replace_file(_note_of(store, token), json.dumps([name, _stamp_of(name)]).encode())


def has_news(store: Store, token: str) -> bool:
    """True if a wipe's witness has changed since it was noted, or none is known."""
    try:
        name, known = json.loads(_note_of(store, token).read_bytes())
        return _stamp_of(name) != str(known)
    except (OSError, ValueError, TypeError):
        return True


def prune(store: Store) -> None:
    """Delete the notes of the wipes that are not in the queue."""
    wanted = {_note_of(store, alert.about) for alert in store.read().alerts() if alert.wipe}
    for file in set((store.folder.path / stored_paths.WITNESSES).glob("*")) - wanted:
        file.unlink(missing_ok=True)


def _note_of(store: Store, token: str) -> Path:
    return store.folder.path / stored_paths.WITNESSES / file_name(token)


def _stamp_of(name: str) -> str:
    with suppress(OSError):
        return stamp(os.lstat(name))
    return ""
