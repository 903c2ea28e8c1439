"""Catching up on wipes. The upkeep and every command call this, so the rules are loaded only when there is news."""

import os

from flybridge import stored_paths
from flybridge.authorship.checkout_folder import is_only_in_spare
from flybridge.store.store import Store
from flybridge.wipes import witnesses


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
    for alert in store.read().alerts():
        if alert.wipe and alert.wipe.machine == store.log.machine and witnesses.has_news(store, alert.about):
            from flybridge.wipes import examination

            examination.close_if_back(store, alert)
