"""Storing who wrote each line, before the versions that tell it are deleted."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from flybridge import stored_paths
from flybridge.authorship.journal import Version
from flybridge.changes.diffs import version_sync
from flybridge.sessions.transcripts import step_numbers
from flybridge.steps import changing_calls, origin_files
from flybridge.steps.changing_calls import Followed
from flybridge.steps.origins import FileOrigins
from flybridge.steps.tracing import tracer_for
from flybridge.store.locks.file_lock import try_lock
from flybridge.store.store import Store

_SETTLING_SECONDS = 3600  # after a change, by which its call has returned and its transcript has it


def keep_and_prune(store: Store) -> None:
    """Store the origins of the files that have changed, and then delete old versions. One process does so at a time."""
    activity = store.folder.path / stored_paths.ACTIVITY
    if not activity.is_dir() or not (release := try_lock(str(store.folder.path / stored_paths.ORIGINS_LOCK))):
        return
    try:
        for followed in changing_calls.followed_checkouts(store):
            _keep(store, followed)
        version_sync.prune(store)
        step_numbers.prune(store)
    finally:
        release()


def _keep(store: Store, followed: Followed) -> None:
    board, journal = store.folder.path, followed.journal
    by_file = defaultdict[Path, list[str]](list)
    for path in journal.files:
        by_file[origin_files.file_for(board, path)].append(path)
    with tracer_for(store, followed) as tracer:
        for file, paths in by_file.items():
            news = {}
            for path in paths:
                kept = tracer.kept(path)
                if not _has_news(kept, journal.files[path], is_gone=followed.checkout is None):
                    continue
                record = tracer.traced(path, for_good=True)
                if followed.checkout is None:  # its lines can only turn up in another checkout
                    record = record._replace(digests=(), origins=(), departed=record.every_line())
                if record != kept:
                    news[path, journal.folder.name] = record
            if news:
                origin_files.update(board, file, news)


def _has_news(kept: FileOrigins, versions: Sequence[Version], *, is_gone: bool) -> bool:
    """True if these versions may tell more than what is kept. Those of a file that only git changes tell nothing."""
    kinds = {author.kind for version in versions for author in version.authors}
    if not kept.made_at and kinds.isdisjoint(("agent", "person")):
        return False
    return is_gone or kept.made_at < versions[-1].time + _SETTLING_SECONDS
