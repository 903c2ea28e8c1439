"""Committing one task's or one agent's lines, and nobody else's."""

from collections.abc import Collection

from flybridge.actions.caller import Caller
from flybridge.actions.lines import weaving
from flybridge.actions.lines.weaving import Loom, Woven
from flybridge.actions.lines.work import Uncertain, Work, work_of
from flybridge.model.agent import Agent
from flybridge.model.contents import File, file_of, lines_of
from flybridge.model.diff import FileDiff
from flybridge.model.errors import ConflictError, GitError, InvalidError, NotFoundError
from flybridge.model.summary import without_markdown
from flybridge.model.task import Task
from flybridge.model.wording import counted, inert, listing, one_line
from flybridge.repo import partial_commits, working_files
from flybridge.repo.checkout import is_checkout
from flybridge.repo.file_contents import Files
from flybridge.repo.partial_commits import Contents
from flybridge.repo.worktrees import names
from flybridge.store.live.journal import Switch
from flybridge.store.store import Store


def commit(
    person: Caller, subject: Task | Agent, message: str | None = None, uncertain: Uncertain | None = None
) -> str:
    """Returns what to tell the person."""
    if message is not None and not message.strip():
        raise InvalidError("The commit message is empty. Give some text, or leave -m out.")
    store = person.store
    work = work_of(store, subject)
    if not is_checkout(work.checkout):
        raise GitError(f"{work.checkout} is not a git repository, so there is nothing to commit to.")
    paths: list[str] = []
    with weaving.loom(store, work.checkout, work.journal) as loom:
        lines = Lines(loom, work, uncertain)

        def contents_on(head: str) -> Contents:
            if not (committed := lines.added_to(head, "the last commit")):
                raise NotFoundError(f"{work.label} has no lines that are not committed yet.")
            paths.extend(committed)
            return Contents(committed, lines.staged(head, committed))

        made = partial_commits.commit(work.checkout, contents_on, message or message_for(work))
    told = f"{work.label} as {made.id[:7]}: {counted(len(paths), 'file')}"
    task, agent = (subject, subject.owner) if isinstance(subject, Task) else (None, subject.name)
    person.commit(lambda tx: tx.emit("work.committed", f"committed {told}", task, commit=made.id, agent=agent))
    warning = f" A git hook changed {names(made.altered)} in the commit, perhaps adding others' lines. See `git show`."
    return f"Committed {told}.{warning * bool(made.altered)}"


def message_for(work: Work) -> str:
    tasks = [work.subject] if isinstance(work.subject, Task) else work.tasks
    if len(tasks) == 1:
        [task] = tasks
        body = without_markdown(task.summary) if task.observed else task.summary
        is_news = task.result or task.observed
        return inert(f"{one_line(task.subject, 72)}\n\n{body if is_news and body != task.subject else ''}").strip()
    return "\n".join([f"The work of {work.label}", "", *(f"- {one_line(task.subject, 70)}" for task in tasks)]).strip()


def suggestion(store: Store, subject: Task | Agent, uncertain: Uncertain | None) -> tuple[str, list[str]]:
    """The message and the files of the commit that would be made."""
    work = work_of(store, subject)
    with weaving.loom(store, work.checkout, work.journal) as loom:
        files = Lines(loom, work, uncertain).added_to(partial_commits.head_of(work.checkout), "the last commit")
    if not files:
        raise NotFoundError(f"{work.label} has no lines that are not committed yet.")
    return message_for(work), sorted(files)


class Lines:
    """Some work's lines, to be added to versions of its files that may lack everybody else's."""

    def __init__(self, loom: Loom, work: Work, uncertain: Uncertain | None) -> None:
        self._loom, self._work, self._uncertain_too = loom, work, uncertain == "take"
        self._woven, self._patches = work.parts(loom, uncertain)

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
        if file.listed_only:
            return {path: working_files.read(self._work.checkout / path) for path in file.paths}
        try:
            return self._loom.contents.patched(old, file.as_bytes(), reverse=False)
        except GitError:
            try:
                self._loom.contents.patched(old, file.as_bytes(), reverse=True)
            except GitError as error:
                raise self._misfit(file.path, place) from error
        return old  # it is there already

    def _misfit(self, path: str, place: str) -> ConflictError:
        return ConflictError(
            f"The lines of {self._work.label} in {names([path])} lie beside other changes, and do not fit {place} "
            "without them. `git add -p` lets you choose by hand."
        )
