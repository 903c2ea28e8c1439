"""What a review needs to know of a diff's files beyond their patches: their text, their authors, and who makes them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from flybridge.authorship import journal
from flybridge.authorship.grades import Whose
from flybridge.authorship.weave_builder import Loom, loom_for, path_of
from flybridge.changes.diffs import own_lines
from flybridge.model.agent import Agent
from flybridge.model.diff import FileDiff
from flybridge.model.errors import GitError
from flybridge.model.evidence import Span
from flybridge.model.fingerprints import ITSELF, changes_itself
from flybridge.model.hunks import Hunk, PatchLine, changed_lines
from flybridge.model.task import Task
from flybridge.repo.git import git, nul_terminated
from flybridge.store.store import Store

_Author = tuple[str, tuple[int, ...]]  # as a span names it, with its tasks
_LARGEST_TEXT = 2 * 1024 * 1024


def checkout_of(store: Store, subject: Task | Agent | None) -> Path:
    """Return the checkout that has the files of a task's diff, of an agent's, or of the whole tree's."""
    checkout = store.folder.checkout
    if isinstance(subject, Task):
        checkout = store.folder.checkout_of(subject)
    elif subject:
        checkout = store.folder.locate(subject.checkout)
    if checkout.is_dir():
        return checkout
    return store.folder.root  # a merged worktree is gone


def text_around(checkout: Path, file: FileDiff, hunks: Sequence[Hunk]) -> list[str] | None:
    """Return the lines of the file as it is now, or None unless the diff's hunks stand in it just as they are shown."""
    path = checkout / file.path
    try:
        if not hunks or path.is_symlink() or not path.is_file() or path.stat().st_size > _LARGEST_TEXT:
            return None
        content = path.read_bytes().decode(errors="replace")
    except OSError:
        return None
    text = [line.removesuffix("\r") for line in content.removesuffix("\n").split("\n")]
    kept = (line for hunk in hunks for line in hunk.lines if line.sign != "-")
    if all(text[line.number - 1 : line.number] == [line.text] for line in kept):
        return text
    return None


def marked_as_generated(checkout: Path, paths: Sequence[str]) -> set[str]:
    """Return those of the paths that `.gitattributes` calls generated."""
    with suppress(GitError):
        fields = git(checkout, "check-attr", "--stdin", "-z", "linguist-generated", stdin=nul_terminated(paths))
        parts = fields.split("\0")
        return {path for path, value in zip(parts[::3], parts[2::3], strict=False) if value in ("set", "true")}
    return set()


def head_of(checkout: Path) -> str:
    with suppress(GitError):
        return git(checkout, "rev-parse", "HEAD").strip()
    return ""


def is_committed_since(checkout: Path, path: str, commit: str) -> bool:
    """True if a commit since that one has changed the file, and none of the file's changes is left to commit."""
    with suppress(GitError):
        if commit and git(
            checkout, "--literal-pathspecs", "diff-tree", "-r", "--name-only", commit, "HEAD", "--", path
        ):
            return not git(checkout, "--literal-pathspecs", "status", "--porcelain", "--", path)
    return False


def authors_in(store: Store, subject: Task | Agent, files: Sequence[FileDiff]) -> list[tuple[Span, ...]]:
    """Return, for each file of a task's or an agent's own diff, who wrote its lines. It may be a sub-agent."""
    if isinstance(subject, Agent):
        return [_spans(file, lambda _: (subject.name, ())) for file in files]
    owner: _Author = (f"{store.read().present_name(subject.owner)} #{subject.id}", (subject.id,))
    checkout = store.folder.checkout_of(subject)
    if subject.machine == store.log.machine and checkout.is_dir():
        with suppress(GitError), loom_for(store, checkout, journal.read(store.folder.path, checkout)) as loom:
            whose = own_lines.whose(store, subject)
            return [_spans(file, _author_by_line(loom, whose, file, owner)) for file in files]
    return [_spans(file, lambda _: owner) for file in files]


def _author_by_line(loom: Loom, whose: Whose, file: FileDiff, owner: _Author) -> Callable[[PatchLine], _Author]:
    """Return a function that tells who wrote a line of this work's diff, or gives the `owner` if that is not known.

    Lines are known by their text, since a saved patch has the numbers of an earlier time.
    """
    path = path_of(file.path, loom.journal.files)
    named = {
        version.authors: (loom.name(version.authors), tuple(task for one in version.authors for task in one.tasks))
        for version in loom.journal.versions_by(whose, path)
    }
    if len(set(named.values())) == 1:
        return lambda _: next(iter(named.values()))
    writers: dict[tuple[str, str], list[_Author]] = {}
    if named and (woven := loom.woven(path, whose)):
        for line in woven.weave.lines:
            text = line.text.decode(errors="replace").removesuffix("\n").removesuffix("\r")
            edits = [("-", edit) for edit in line.removed]
            if line.added and not line.removed:
                edits = [("+", line.added)]
            for sign, edit in edits:
                if edit in woven.weave.edits and (author := named.get(edit.authorship.authors)):
                    writers.setdefault((sign, text), []).append(author)
    in_order = {key: iter(authors) for key, authors in writers.items()}
    return lambda line: next(in_order.get((line.sign, line.text), iter(())), owner)


def _spans(file: FileDiff, author_of: Callable[[PatchLine], _Author]) -> tuple[Span, ...]:
    authored = [(line, author_of(line)) for line in changed_lines(file)]

    def on_side(sign: str) -> Iterator[Span]:
        side = ((line.place[1], author) for line, author in authored if line.sign == sign)
        for (by, tasks), run in groupby(side, key=lambda pair: pair[1]):
            numbers = [number for number, _ in run]
            yield Span(first=numbers[0], last=numbers[-1], removed=sign == "-", by=by, tasks=tasks)

    spans = [*on_side("-"), *on_side("+")]
    if changes_itself(file):
        by, tasks = author_of(PatchLine(*ITSELF, ""))
        spans.append(Span(first=0, last=0, by=by, tasks=tasks))
    return tuple(spans)
