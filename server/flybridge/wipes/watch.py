"""Catching up on wipes. The upkeep and every command call this, so the rules are loaded only when there is news."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from flybridge import stored_paths
from flybridge.authorship.checkout_folder import is_only_in_spare
from flybridge.model.alert import Alert
from flybridge.store.disk import replace_file, stamp
from flybridge.store.store import Store

Stamps = dict[str, str]  # by each file's absolute path


def catch_up(store: Store) -> None:
    """Examine the calls that have ended, and close the items of the wipes whose lines have come back."""
    if store.read_only or not store.exists() or store.was_deleted():
        return
    if is_only_in_spare(os.path.realpath(store.folder.path), str(store.folder.root)):
        from flybridge.wipes import examination

        examination.recover_versions(store)
    if notes := sorted((store.folder.path / stored_paths.UNEXAMINED).glob("*")):
        from flybridge.wipes import examination

        examination.examine_all(store, notes)
    _follow_open_wipes(store)


def stamps_of(files: Iterable[str]) -> Stamps:
    stamps = dict.fromkeys(files, "")
    for file in stamps:
        with suppress(OSError):
            stamps[file] = stamp(os.lstat(file))
    return stamps


def _follow_open_wipes(store: Store) -> None:
    """Check each open wipe again if one of its files has changed. No hook tells of what the person does by hand."""
    alerts = [one for one in store.read().alerts() if one.wipe and one.wipe.machine == store.log.machine]
    if not alerts:
        return
    file = store.folder.path / stored_paths.OPEN_WIPES
    known = _read(file)
    latest = {str(alert.id): _checked(store, alert, known.get(str(alert.id))) for alert in alerts}
    if latest != known:
        replace_file(file, json.dumps(latest).encode())


def _checked(store: Store, alert: Alert, known: Stamps | None) -> Stamps:
    if isinstance(known, dict) and stamps_of(known) == known:
        return known
    from flybridge.wipes import examination

    files = examination.files_of(store, alert)
    stamps = stamps_of(files)
    examination.close_if_back(store, alert)
    return stamps


def _read(file: Path) -> dict[str, Stamps]:
    with suppress(OSError, ValueError):
        if isinstance(known := json.loads(file.read_bytes()), dict):
            return known
    return {}
