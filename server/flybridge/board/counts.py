"""A board in a few figures. A shell prompt asks for them often, so the core loads only if they may have changed."""

import os
from collections import Counter
from contextlib import suppress

from flybridge.model.errors import StorageError
from flybridge.store import kept_counts
from flybridge.store.folder import URL_VARIABLE, Folder
from flybridge.store.kept_counts import Kept
from flybridge.store.live import servers
from flybridge.store.recovery import deletion

_PATIENCE_SECONDS = 0.5


def counts_of(folder: Folder) -> Counter[str]:
    """Return the number of agents in each state, and the board's other counts.

    Those are `boards`, `needs`, `to_review`, `tasks`, `finished` and `unread`. Empty if there is no board.
    """
    if not os.environ.get(URL_VARIABLE):
        if not (folder.exists() or deletion.had_a_log(folder, None)):
            return Counter()
        if (kept := kept_counts.recall(folder)) and _is_cacheable(folder, kept):
            return kept.counts
    return _count(folder)


def _is_cacheable(folder: Folder, kept: Kept) -> bool:
    """True if the cached counts stay valid for as long as the log does not change.

    That holds if the board has no agents or reviews that could time out, or if a server runs and commits each time-out.
    """
    return kept.at_rest or servers.any_alive(folder.path)


def _count(folder: Folder) -> Counter[str]:
    from flybridge.board.agents import presence
    from flybridge.board.queue.queue_items import pressing, queue, ready_to_review
    from flybridge.store.index_catch_up import needs_a_long_rebuild
    from flybridge.store.store import Store

    stamp = kept_counts.stamp_of(folder)
    with Store(folder, patience=_PATIENCE_SECONDS) as store:
        if not (store.exists() or store.was_deleted()):
            return Counter()
        if needs_a_long_rebuild(store.log):  # too slow for a shell prompt; any other command rebuilds the index
            return Counter(unread=1)
        with suppress(StorageError):  # a board that takes no writes can still be read
            presence.refresh(store)
        board = store.read()
        end, tally, agents = board.index.head().end, board.tally(), board.agents()
        counts = Counter[str](agent.state for agent in agents)
        items = queue(board)
        counts.update(needs=len(pressing(items)), to_review=len(ready_to_review(items)))
        counts.update(boards=1, tasks=tally.total, finished=tally.finished)
        counts["unread"] = int(bool(store.log.trouble))
        kept = Kept(counts, at_rest=not (agents or board.tasks("in_review", limit=1)))
        if not (store.log.machine or store.log.trouble) and _is_cacheable(folder, kept):
            kept_counts.keep(folder, stamp, end, kept)
        return counts
