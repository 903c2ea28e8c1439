"""Committing one task's or one agent's lines, and nobody else's."""

from collections.abc import Collection
from contextlib import suppress

from flybridge.actions.caller import Caller
from flybridge.actions.lines import weaving
from flybridge.actions.lines.weaving import Loom, Woven
from flybridge.actions.lines.work import UNDONE, Uncertain, Work, work_of
from flybridge.model.agent import Agent
from flybridge.model.authorship import PERSON
from flybridge.model.contents import File, file_of, lines_of
from flybridge.model.diff import FileDiff
from flybridge.model.errors import ConflictError, GitError, InvalidError, NotFoundError
from flybridge.model.summary import summarise
from flybridge.model.task import Task
from flybridge.model.wording import counted, inert, listing, one_line
from flybridge.repo import working_files
from flybridge.repo.branching import partial_commits, worktrees
from flybridge.repo.branching.partial_commits import Contents
from flybridge.repo.branching.worktrees import names
from flybridge.repo.checkout import is_checkout
from flybridge.repo.snapshotting.file_contents import Files
from flybridge.store.live.journal import Switch
from flybridge.store.store import Store


def commit(
    person: Caller, subject: Task | Agent, message: str | None = None, uncertain: Uncertain | None = None
) -> str:
    """Returns what to tell the person."""
    if message is not None and not message.strip():
        raise InvalidError("The commit message is empty. Give some text, or leave -m out.")
    store = person.store
    work = _to_commit(store, subject)
    if not is_checkout(work.checkout):
        raise GitError(f"{work.checkout} is not a git repository, so there is nothing to commit to.")
    paths: list[str] = []
    with weaving.loom(store, work.checkout, work.journal) as loom:
        lines = Lines(loom, work, uncertain)

        def contents_on(head: str) -> Contents:
            committed = lines.uncommitted(head)
            paths.extend(committed)
            return Contents(committed, lines.staged(head, committed))

        made = partial_commits.commit(work.checkout, contents_on, message or message_for(work))
    told = f"{work.label} as {made.id[:7]}: {counted(len(paths), 'file')}"
    task, agent = (subject, subject.owner) if isinstance(subject, Task) else (None, subject.name)
    person.commit(lambda tx: tx.emit("work.committed", f"committed {told}", task, commit=made.id, agent=agent))
    warning = f" A git hook changed {names(made.altered)} in the commit, perhaps adding others' lines. See `git show`."
    return f"Committed {told}.{lines.caveats(paths)}{warning * bool(made.altered)}"


def message_for(work: Work) -> str:
    tasks = [work.subject] if isinstance(work.subject, Task) else work.tasks
    if len(tasks) == 1:
        [task] = tasks
        body = task.summary if task.summary != summarise(task, ()) else task.description
        is_news = task.result or task.observed
        return inert(f"{one_line(task.subject, 72)}\n\n{body if is_news and body != task.subject else ''}").strip()
    return "\n".join([f"The work of {work.label}", "", *(f"- {one_line(task.subject, 70)}" for task in tasks)]).strip()


def suggestion(store: Store, subject: Task | Agent, uncertain: Uncertain | None) -> tuple[str, str]:
    """The message of the commit that would be made, and what it would hold."""
    work = _to_commit(store, subject)
    with weaving.loom(store, work.checkout, work.journal) as loom:
        lines = Lines(loom, work, uncertain)
        files = sorted(lines.uncommitted(partial_commits.head_of(work.checkout)))
    return message_for(work), f"Its lines in {names(files)}.{lines.caveats(files)}"


def _to_commit(store: Store, subject: Task | Agent) -> Work:
    if isinstance(subject, Task) and subject.reason == UNDONE:
        raise ConflictError(f"#{subject.id} is undone. `flybridge redo {subject.id}` brings its lines back.")
    return work_of(store, subject)


class Lines:
    """Some work's lines, to be added to versions of its files that may lack everybody else's."""

    def __init__(self, loom: Loom, work: Work, uncertain: Uncertain | None) -> None:
        self._loom, self._work, self._uncertain_too = loom, work, uncertain == "take"
        self._woven, self._patches = work.parts(loom, uncertain)
        self._corrected: set[str] = set()  # by the person
        self._outdated: dict[str, tuple[str, ...]] = {}  # by others, who may be unknown

    def uncommitted(self, head: str) -> dict[str, File | None]:
        """A file that git ignores, or that is as it was committed, is as the person wants it."""
        if files := self.added_to(head, "the last commit", worktrees.changed_from(self._work.checkout, head)):
            return files
        certain = "certain " if self._work.diff.changes.shared and not self._uncertain_too else ""
        raise NotFoundError(f"{self._work.label} has no {certain}lines in the working tree that are not committed yet.")

    def caveats(self, paths: Collection[str]) -> str:
        """On the files that `added_to` has given."""
        text = ""
        if corrected := sorted(self._corrected.intersection(paths)):
            text += f" Your own later changes to its lines in {names(corrected)} go with them."
        if outdated := sorted(self._outdated.keys() & paths):
            by = listing(dict.fromkeys(name for path in outdated for name in self._outdated[path]))
            changed = f"changed by {by}" if by else "changed"
            text += f" Its lines in {names(outdated)} were since {changed}, and go in as it wrote them."
        return text

    def added_to(self, tree: str, place: str, only: Collection[str] | None = None) -> dict[str, File | None]:
        """The files that change. An empty `tree` has none yet."""
        paths = {*self._woven, *(path for file in self._patches for path in file.paths)}
        old = {path: self._in(tree, path) for path in paths if only is None or path in only}
        new = dict(old)
        for path in self._woven.keys() & old.keys():
            new[path] = self._with_edits(path, self._woven[path], old[path], place)
        for file in self._patches:
            if old.keys() >= set(file.paths):
                new |= self._with_patch(file, {path: new[path] for path in file.paths}, place)
        return {path: file for path, file in new.items() if file != old[path]}

    def staged(self, head: str, committed: Files) -> Files:
        """Where the person has staged changes to one of these files, those stay staged on top of the commit."""
        index = self._loom.contents.staged_tree()
        differing = {path: self._in(index, path) for path in committed}
        differing = {path: file for path, file in differing.items() if file != self._in(head, path)}
        return {**committed, **differing, **self.added_to(index, "your staged changes", differing)}

    def _in(self, tree: str, path: str) -> File | None:
        return self._loom.contents.in_tree(tree, path, working_files.read(self._work.checkout / path)) if tree else None

    def _with_edits(self, path: str, woven: Woven, file: File | None, place: str) -> File | None:
        assert self._work.whose
        weave = woven.weave
        own, _ = woven.switched(Switch("", self._work.whose, self._uncertain_too))
        if corrections := weave.overwriting(own, {edit for edit in weave.edits if edit.authors == (PERSON,)}):
            self._corrected.add(path)
            own |= corrections
        if later := weave.overwriting(own):
            self._outdated[path] = self._loom.names(later)
        if (present := weave.edits_in(lines_of(file))) is None:
            after = weave.edits - weave.overwriting(own)
            try:
                return self._loom.contents.merged(file_of(weave.texts(after - own)), file, file_of(weave.texts(after)))
            except GitError as error:
                raise self._misfit(path, place) from error
        if (own := own - present) and (clashes := weave.clashes(present | own, own)):
            raise ConflictError(
                f"The lines of {self._work.label} in {names([path])} build on work by "
                f"{listing(self._loom.names(clashes))}, which is not in {place}. Commit that first."
            )
        return file_of(weave.texts(present | own))

    def _with_patch(self, file: FileDiff, old: Files, place: str) -> Files:
        contents = self._loom.contents
        now = {path: working_files.read(self._work.checkout / path) for path in file.paths}
        if file.listed_only:
            if self._work.was_written_since(file.path):
                raise ConflictError(
                    f"{names([file.path])} was written again after {self._work.label} finished, and that version "
                    "was not stored. Commit the file with git."
                )
            return now
        try:
            without: Files | None = contents.patched(now, file.as_bytes(), reverse=True)
        except GitError:
            self._outdated[file.path], without = (), None
        with suppress(GitError):
            return contents.patched(old, file.as_bytes(), reverse=False)
        with suppress(GitError):
            contents.patched(old, file.as_bytes(), reverse=True)
            return old  # it is there already
        with suppress(GitError):  # or a part of it
            if without:
                return {path: contents.merged(without[path] or old[path], old[path], now[path]) for path in now}
        raise self._misfit(file.path, place)

    def _misfit(self, path: str, place: str) -> ConflictError:
        return ConflictError(
            f"The lines of {self._work.label} in {names([path])} lie beside other changes, and do not fit {place} "
            "without them. `git add -p` lets you choose by hand."
        )
