"""Judging a rehearsed command by the board: whose lines it would lose, and whose it would commit."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from flybridge.authorship.grades import GIT, Author, Authorship
from flybridge.authorship.weave_builder import agent_of, as_shown, loom_for
from flybridge.board import notices
from flybridge.board.agents import own_work
from flybridge.board.caller import Caller, transactional
from flybridge.changes.diffs import version_sync
from flybridge.guard.checkout_copy import NO_FILE, ChangedFile, CheckoutCopy, ask
from flybridge.guard.line_owners import Change, LineOwners
from flybridge.guard.loss import Loss, Owner
from flybridge.guard.rehearsal import Rehearsal
from flybridge.model.wording import counted, listing, visible
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

_INCOMING = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD")  # their lines are in a commit, so none can be lost


def loss_from(store: Store, rehearsal: Rehearsal, callers: Sequence[str]) -> Loss:
    """Return what the command would take from others. `callers` are the ids of the agents whose command it may be."""
    loss, viewpoint = Loss(deletes_the_board=rehearsal.deletes_the_board), _Viewpoint(store.read(), callers)
    loss.deletes_hooks = rehearsal.deletes_hooks
    if loss.deletes_the_board or loss.deletes_hooks:
        loss.settings, loss.ignored = rehearsal.deleted_settings, rehearsal.other_ignored_files()
    for copy in rehearsal.copies.values():
        for change, counts in _counted(store, copy, [*_changes_lost(copy), *_changes_dropped(copy)]):
            file = None if change.is_in_stash else copy.files[change.path]
            others = viewpoint.others_among(counts, file)
            shown = as_shown(change.path)
            if others:
                loss.lines += others
                loss.files.add(shown)
                loss.verbs.add(file.verb if file else "discard")
                loss.is_in_stash |= change.is_in_stash
            elif file and counts:
                loss.own_files.add(shown)
    return loss


def tell_of_commit(store: Store, rehearsal: Rehearsal, caller: str) -> None:
    """If a commit would take the lines of siblings that are still at work, send a notice to them and to its agent."""
    board = store.read()
    if (committer := board.find_agent(caller)) is None:
        return
    viewpoint, above = _Viewpoint(board, [caller]), {agent.name for agent in board.ancestors(committer.name)}
    working = {agent.name for agent in board.agents() if agent.presence == "active"} - above
    taken: dict[str, Counter[str]] = {}  # by sibling and file
    for copy in rehearsal.copies.values():
        changes = [Change(one.path, one.committed, one.present) for one in copy.files.values() if one.is_committed]
        for change, counts in _counted(store, copy, changes):
            for owner, number in viewpoint.others_among(counts, None).items():
                if owner.is_certain and owner.name in working:
                    taken.setdefault(owner.name, Counter())[visible(as_shown(change.path))] += number

    if taken:
        _notify_of_commit(Caller.upkeep(store), committer.name, taken)


@transactional
def _notify_of_commit(tx: Transaction, committer: str, taken: dict[str, Counter[str]]) -> None:
    for sibling, files in taken.items():
        lines = f"{counted(files.total(), 'uncommitted line')} in {listing(files)}"
        fact = f"The commit that you have started takes {lines} by {sibling}, who is still at work."
        notices.notify(tx, committer, f"{fact} A commit that names only your own files leaves such lines out.")
        notices.notify(tx, sibling, f"{committer} has started a commit that takes your {lines}.")


def _changes_lost(copy: CheckoutCopy) -> list[Change]:
    files = {path: file for path, file in copy.files.items() if file.loses_lines}
    incoming = []
    if files and copy.has_git_file(*_INCOMING):
        incoming = [copy.tree_of(commit, files) for name in _INCOMING if (commit := copy.commit_named(name))]
    changes = []
    for path, file in files.items():
        kept = (file.work, file.head, *(tree[path] for tree in incoming if path in tree))
        changes.append(Change(path, file.committed, file.present, kept))
    return changes


def _changes_dropped(copy: CheckoutCopy) -> Iterator[Change]:
    """Yield the changes in the stashes that are dropped. What the checkout has of them is kept."""
    for stash in copy.dropped_stashes:
        paths = ask(copy.top, "diff-tree", "-r", "-z", "--name-only", f"{stash}^1", stash).split("\0")[:-1]
        untracked = ask(copy.top, "ls-tree", "-r", "-z", "--name-only", f"{stash}^3").split("\0")[:-1]
        every = {*paths, *untracked}
        base, head = copy.tree_of(f"{stash}^1", every), copy.tree_of("HEAD", every)
        stashed = copy.tree_of(stash, every) | copy.tree_of(f"{stash}^3", set(untracked))
        for path in sorted(every):
            kept = [head.get(path, NO_FILE)]
            if path in copy.files:
                kept.append(copy.files[path].work)
            yield Change(path, base.get(path, NO_FILE), stashed.get(path, NO_FILE), tuple(kept), is_in_stash=True)


def _counted(store: Store, copy: CheckoutCopy, changes: list[Change]) -> Iterator[tuple[Change, Counter[Authorship]]]:
    """Yield each change with the number of its lines by author."""
    if not changes:
        return
    journal = version_sync.present(store.folder, Path(copy.top))
    with loom_for(store, Path(copy.top), journal) as loom:
        owners = LineOwners(store.read(), loom, copy.top)
        owners.load(changes)
        for change in changes:
            yield change, owners.count(change)


class _Viewpoint:
    """Tells the calling agent's own lines from those of others."""

    def __init__(self, board: Board, callers: Sequence[str]) -> None:
        self._board = board
        self._callers = [agent for caller in callers if (agent := board.find_agent(caller))]
        self._owners: dict[Author, tuple[Owner, list[bool]]] = {}

    def others_among(self, counts: Counter[Authorship], file: ChangedFile | None) -> Counter[Owner]:
        """Return the lines that are not the caller's own, by owner. `file` is the working file that has them."""
        others: Counter[Owner] = Counter()
        for authorship, number in counts.items():
            authors = [author for author in authorship.authors if author != GIT]
            if authorship.is_named_by_a_slow_call:
                authors = [author for author in authors if author.kind == "agent"]
            foreign = [owner for owner, is_own in map(self._owner, authors) if not (is_own and all(is_own))]
            if foreign and not self._gets_the_benefit_of_doubt(authors, file):
                is_certain = len(authorship.authors) == 1 and authors[0].kind != "unknown"
                others[foreign[0]._replace(is_certain=is_certain)] += number
        return others

    def _gets_the_benefit_of_doubt(self, authors: list[Author], file: ChangedFile | None) -> bool:
        """True if lines that may be the caller's count as its own, since its command names their very file.

        Where their author is in doubt, that holds only for a new file, such as the output of a slow build. Anybody may
        have edited a committed file meanwhile.
        """
        if not (file and file.is_named):
            return False
        may_be_own = any(any(is_own) for _, is_own in map(self._owner, authors))
        return may_be_own and (len(authors) == 1 or not file.committed)

    def _owner(self, author: Author) -> tuple[Owner, list[bool]]:
        """Return who an author is now, and for each possible caller whether that is its own work."""
        if author not in self._owners:
            if author.kind == "earlier":
                self._owners[author] = Owner("earlier"), []
            elif author.kind != "agent":
                self._owners[author] = Owner("person"), []
            elif agent := agent_of(self._board, author):
                is_own = [own_work.is_own(self._board, agent, caller) for caller in self._callers]
                self._owners[author] = Owner("agent", agent.name), is_own
            else:
                self._owners[author] = Owner("agent", author.name), []
        return self._owners[author]
