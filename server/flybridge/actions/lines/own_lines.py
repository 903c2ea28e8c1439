"""A followed task's own part of what changed while it ran."""

from collections.abc import Sequence
from contextlib import suppress

from flybridge.actions.lines import recording, weaving
from flybridge.actions.lines.weaving import OwnFile
from flybridge.model.diff import FileDiff
from flybridge.model.errors import GitError
from flybridge.model.task import Task
from flybridge.store.live.journal import Journal, Whose
from flybridge.store.store import Store


def whose(store: Store, task: Task) -> Whose:
    return Whose(frozenset(member.id for member in recording.family_of(store.read(), task)))


def among(store: Store, task: Task, journal: Journal, changed: Sequence[FileDiff]) -> list[OwnFile]:
    """Only a file that others changed too is woven. One that changed unseen is kept whole, as uncertain."""
    own, start = whose(store, task), journal.starts[task.id]
    to_weave = set(journal.paths(own))
    kept: list[OwnFile] = []
    mixed: list[FileDiff] = []
    for file in changed:
        seen = [version for path in file.paths for version in journal.since(path, start)]
        earlier = (one for path in file.paths for one in journal.files.get(path, ()) if one.number < start)
        if not seen or any(author.kind == "unknown" for version in seen for author in version.authors):
            kept.append(OwnFile(file, uncertain=True))
        elif all(own.certainly(one.authors) for one in seen) and not any(own.possibly(one.authors) for one in earlier):
            kept.append(OwnFile(file, uncertain=False))
        else:
            mixed.append(file)
    to_weave -= {path for file in kept for path in file.diff.paths}
    if to_weave:
        with weaving.loom(store, store.folder.checkout_of(task), journal) as loom:
            woven, unread = loom.own_files(own, to_weave)
        kept += [*woven, *(OwnFile(file, uncertain=True) for file in mixed if not unread.isdisjoint(file.paths))]
    return sorted(kept, key=lambda file: file.diff.path)


def changed_by(store: Store, task: Task) -> dict[str, tuple[str, ...]]:
    """For each file, the later work that has changed the task's lines."""
    checkout = store.folder.checkout_of(task)
    if task.machine != store.log.machine or not checkout.is_dir():
        return {}
    journal, own = recording.present(store.folder, checkout), whose(store, task)
    if not (paths := [path for path in journal.paths(own) if not own.certainly(journal.files[path][-1].authors)]):
        return {}
    with suppress(GitError), weaving.loom(store, checkout, journal) as loom:
        return {file.diff.path: file.changed_by for file in loom.own_files(own, paths)[0]}
    return {}
