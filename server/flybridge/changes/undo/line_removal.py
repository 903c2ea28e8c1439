"""Working out what each file holds once some work is taken out of it, and when that is not safe."""

import os
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from flybridge.authorship import tree_recovery
from flybridge.authorship.grades import GIT, Whose
from flybridge.authorship.journal import Switch, Version
from flybridge.authorship.predictions import TRIVIAL_BYTES
from flybridge.authorship.suspects import LAG_SECONDS
from flybridge.authorship.weave_builder import Loom, Woven
from flybridge.changes.work import Doubt, Uncertain, UncertainError, Work
from flybridge.model.contents import File, file_of, is_text, lines_of
from flybridge.model.diff import FileDiff
from flybridge.model.errors import ConflictError
from flybridge.model.wording import listing
from flybridge.repo.branches.worktrees import names

Choices = Uncertain | Mapping[str, Uncertain] | None  # for all the files in doubt, or for each

_BY_PATCH = "no record tells its lines from yours"
_INEXACT = "git keeps only a filtered copy of what it held before"


class Outcome(NamedTuple):
    """One file before and after an undo or a redo, with the switch that the journal records for it."""

    before: File | None
    after: File | None
    switch: Switch


class Removal:
    """Works out the files without one task's or one agent's lines. It writes nothing.

    Only sure lines are taken out without asking. A file that may hold the only copy of something is never deleted.
    """

    def __init__(self, loom: Loom, work: Work, undo_id: str) -> None:
        self._loom, self._work, self._id = loom, work, undo_id
        self._whose = work.whose or Whose(frozenset())
        self._refusal = f"{work.label} cannot be undone"
        self._woven, patches, self._doubts = work.parts(loom)
        self._patches = [file for _, file in patches]
        self.left: set[str] = set()  # the files in which the person chose to leave lines
        self._kept: set[str] = set()  # the files that stay although the work seems to have made them
        self._inexact: set[str] = set()  # the files whose old content git cannot give back exactly
        self._doubtful_as_wholes: set[str] = set()
        self._stranded: list[str] = []  # the ignored files that stay behind in a moved folder
        for path, woven in list(self._woven.items()):
            own = self._versions(path)
            if own[0].existed:
                self._keep(path)
            elif any(edit.number in woven.inexact for edit in woven.edits_of(self._whose, "uncertain")):
                self._inexact.add(path)
                self._doubt_as_a_whole(path, _INEXACT)
            elif self._changed_while_moved(path, own[0]):
                self._doubt_as_a_whole(path, "it changed while it was moved to another folder")
            elif self._has_put_back_anothers_lines(woven) and not self._only_moves_back(own):
                self._doubt_as_a_whole(path, "it put back lines that someone else had written")
        for file in list(self._patches):
            if file.kind == "added" and self._is_older_than_the_work(file.path):
                self._keep(file.path)
            elif file.path not in self._doubts and not work.was_isolated:
                self._doubts[file.path] = Doubt(file.path, "likely", _BY_PATCH)

    def outcomes(self, choices: Choices) -> dict[str, Outcome]:
        """Return the files that change. Raises UncertainError for the doubts that `choices` does not settle."""
        self._refuse_unsettled(choices)
        self.left = {path for path in self._doubts if _choice(choices, path) == "leave"}
        if lossy := sorted(self._inexact - self.left):
            raise ConflictError(f"{self._refusal} in {names(lossy)}: {_INEXACT}. Nothing was changed. Leave that out.")
        untouched = self._doubtful_as_wholes & self.left
        woven = {path: (one, self._switch(path)) for path, one in self._woven.items() if path not in untouched}
        outcomes = apply_switches(self._loom, woven, self._refusal)
        for file in reversed(self._patches):
            if file.path not in self.left:
                self._take_out_patch(file, outcomes)
        self._spare_only_copies(outcomes, choices)
        self._stranded = self._ignored_in_moved_folders(outcomes)
        return {path: outcome for path, outcome in outcomes.items() if outcome.before != outcome.after}

    def what_stays(self) -> str:
        """Return sentences that tell the person what the undo leaves in the working tree. Call `outcomes` first."""
        sentences = []
        if self.left:
            sentences.append(f"The lines in {names(sorted(self.left))} that may be someone else's stay.")
        if self._kept:
            sentences.append(f"Kept, as perhaps the only copy of what was there before: {names(sorted(self._kept))}.")
        tasks, journal = {task.id for task in self._work.tasks}, self._loom.journal
        written = (
            path for path, writers in journal.unfollowed.items() if writers & tasks and path not in journal.files
        )
        if ignored := sorted(path for path in written if os.path.lexists(self._work.checkout / path)):
            sentences.append(f"Git ignores {names(ignored)}, so what was written there stays.")
        if self._stranded:
            sentences.append(
                f"Ignored files that were moved with their folder stay where they are: {names(self._stranded)}."
            )
        return " ".join(sentences)

    def lines_in_doubt(self, path: str) -> list[FileDiff]:
        """Return the changes to one file that are not sure, as they were made."""
        if path not in self._woven:
            return [file for file in self._patches if file.path == path]
        woven = self._woven[path]
        own = woven.edits_of(self._whose, "uncertain")
        unsure = own - woven.edits_of(self._whose, "sure")
        if path in self._doubtful_as_wholes or not unsure:
            unsure = own
        with_them = woven.weave.edits - woven.weave.overwriting(unsure)
        before, after = (file_of(woven.weave.texts(edits)) for edits in (with_them - unsure, with_them))
        return self._loom.contents.compare({path: before}, {path: after})

    def _refuse_unsettled(self, choices: Choices) -> None:
        if unsettled := [self._doubts[path] for path in sorted(self._doubts) if _choice(choices, path) is None]:
            raise UncertainError(self._work.label, unsettled)

    def _doubt_as_a_whole(self, path: str, why: str) -> None:
        """Mark a file as one whose changes the person must take out or leave all together."""
        self._doubtful_as_wholes.add(path)
        self._doubts[path] = Doubt(path, "uncertain", why)

    def _has_put_back_anothers_lines(self, woven: Woven) -> bool:
        """Return whether the undo would take out lines that others wrote, an agent removed, and this work restored."""
        weave, own = woven.weave, woven.edits_of(self._whose, "uncertain")
        removed_before = {
            line.text
            for line in weave.lines
            if line.removed and line.added and line.added not in own and GIT not in line.added.authorship.authors
            if len(line.text.strip()) > TRIVIAL_BYTES and is_text(line.text)
            if any(edit not in own and edit.authorship.authors[0].kind == "agent" for edit in line.removed)
        }
        return bool(removed_before) and not removed_before & set(weave.texts()) <= set(weave.texts(weave.edits - own))

    def _changed_while_moved(self, path: str, first: Version) -> bool:
        """Return whether a file arrived with content that was never seen under its old path."""
        name = PurePosixPath(path).name
        origins = [source for source in first.sources if PurePosixPath(source).name == name]
        versions = (one for source in origins for one in self._loom.journal.files.get(source, ()))
        stored = {content for one in versions for content in (one.old, one.new) if content[:1].isdigit()}
        return bool(stored) and not first.old and first.new not in stored

    def _only_moves_back(self, own: list[Version]) -> bool:
        """True if all of these versions were copied or moved from files that this undo restores too."""
        return all(version.sources and self._woven.keys() >= set(version.sources) for version in own)

    def _ignored_in_moved_folders(self, outcomes: Mapping[str, Outcome]) -> list[str]:
        """Return the ignored files in the folders that the work moved. The undo does not move those files back."""
        folders = set()
        for path in (path for path in outcomes.keys() & self._woven.keys() if outcomes[path].after is None):
            for source in self._versions(path)[0].sources:
                pairs = zip(PurePosixPath(path).parents[:-1], PurePosixPath(source).parents[:-1], strict=False)
                folders |= {str(new) for new, old in pairs if not (self._work.checkout / old).exists()}
        return self._loom.contents.ignored_in(folders)

    def _versions(self, path: str) -> list[Version]:
        return self._loom.journal.versions_by(self._whose, path)

    def _switch(self, path: str) -> Switch:
        if path in self.left:
            return Switch(self._id, self._whose, "sure")
        return Switch(self._id, self._whose, "uncertain")

    def _keep(self, path: str) -> None:
        """Leave a file out of the undo, since it may hold content from before the work."""
        if os.path.lexists(self._work.checkout / path):
            self._kept.add(path)
        self._woven.pop(path, None)
        self._doubts.pop(path, None)
        self._patches = [file for file in self._patches if file.path != path]

    def _is_older_than_the_work(self, path: str) -> bool:
        """True if a file's modification time is before the work began.

        Then the file was only moved in, or git ignored it before. Neither changes that time.
        """
        began = min((task.started_at for task in self._work.tasks if task.started_at), default=0)
        file = self._work.checkout / path
        return os.path.lexists(file) and file.lstat().st_mtime < began - LAG_SECONDS

    def _spare_only_copies(self, outcomes: dict[str, Outcome], choices: Choices) -> None:
        """Protect each file that was copied or moved from a source whose content would be lost after the undo.

        If the undo would delete such a file, it is kept. If the undo would only change it, the person is asked.
        """
        for path in sorted(outcomes.keys() & self._woven.keys()):
            sources = [(source, version) for version in self._versions(path) for source in version.sources]
            gone = sorted(
                {source for source, version in sources if not self._source_survives(source, version, outcomes)}
            )
            if gone and outcomes[path].after is None:
                self._kept.add(path)
                del outcomes[path]
            elif gone and path not in self._doubts:
                self._doubts[path] = Doubt(path, "uncertain", f"it holds what {names(gone)} held, which is gone")
                if _choice(choices, path) == "leave":
                    self.left.add(path)
                    del outcomes[path]
        self._refuse_unsettled(choices)

    def _source_survives(self, source: str, copy: Version, outcomes: Mapping[str, Outcome]) -> bool:
        """True if the lines by others that were copied from `source` still exist there after the undo.

        If the work had copied `source` from another file in turn, the same must hold for that file.
        """
        loom = self._loom
        for version in self._versions(source):
            if version.number < copy.number and not all(
                self._source_survives(one, version, outcomes) for one in version.sources
            ):
                return False
        earlier = [one for one in loom.journal.files.get(source, ()) if one.number < copy.number]
        is_all_its_own = all(self._whose.has(one.authorship, "sure") and not one.existed for one in earlier)
        if earlier and not earlier[0].old and is_all_its_own:
            return True
        # The same call may have written over the source, so its last version need not be the one that was copied.
        stored = {name for one in earlier for name in (one.old, one.new) if name[:1].isdigit()}
        try:
            copied = loom.content_of(copy.new)
            ever_held = {line for name in stored for line in lines_of(loom.content_of(name))}
        except OSError:
            return False
        if copied is None:
            return True
        stays = self._file_afterwards(source, outcomes)
        committed = loom.contents.committed(source) if stays else None
        if not stored:  # either git had the source, or no look covers it and it may have been overwritten
            return stays is not None and (committed is not None or stays.content in copied.content)
        of_others = ever_held & set(lines_of(copied)) - self._own_lines(source)
        was_moved = any(not version.new for version in self._versions(source))
        if was_moved:  # the copy has taken the source's place, so it is not enough that a commit has the lines
            return of_others <= set(lines_of(stays))
        return of_others <= {*lines_of(stays), *lines_of(committed)}

    def _file_afterwards(self, path: str, outcomes: Mapping[str, Outcome]) -> File | None:
        if path in outcomes:
            return outcomes[path].after
        return tree_recovery.read(self._work.checkout, path)

    def _own_lines(self, path: str) -> set[bytes]:
        """Return the lines that the undo is to take out of a file."""
        if path not in self._woven:
            return set()
        own, _ = self._woven[path].switched(self._switch(path))
        return {line.text for line in self._woven[path].weave.lines if line.added in own}

    def _take_out_patch(self, file: FileDiff, outcomes: dict[str, Outcome]) -> None:
        """Apply a saved patch in reverse to the outcomes. This is for a file that has no weave."""
        switch = Switch(self._id, self._whose, "uncertain")
        for path in file.paths:
            if path not in outcomes:
                present = tree_recovery.read(self._work.checkout, path)
                outcomes[path] = Outcome(present, present, switch)
        so_far = {path: outcomes[path].after for path in file.paths}
        for path, after in self._work.without_patch(self._loom, file, so_far, self._refusal).items():
            outcomes[path] = outcomes[path]._replace(after=after)


def _choice(choices: Choices, path: str) -> Uncertain | None:
    if isinstance(choices, Mapping):
        return choices.get(path)
    return choices


def apply_switches(loom: Loom, files: Mapping[str, tuple[Woven, Switch]], refusal: str) -> dict[str, Outcome]:
    """Apply each file's switch to its weave, and return the files that change.

    Raises ConflictError if later work builds on lines that would go, or if lines that would come back build on work
    that is undone. `refusal` begins the error's message.
    """
    outcomes = {}
    later: dict[str, tuple[str, ...]] = {}
    undone: dict[str, tuple[str, ...]] = {}
    for path, (woven, switch) in files.items():
        weave, (off, on) = woven.weave, woven.switched(switch)
        wanted = weave.edits - off | on
        if (off or on) and (clashes := weave.clashes(wanted, off | on)):
            if not on and weave.texts(wanted - weave.overwriting(off)) == weave.texts():
                continue  # somebody has taken these lines out already
            if in_effect := clashes & weave.edits:
                later[path] = loom.names(in_effect)
            else:
                undone[path] = loom.names(clashes)
        outcome = Outcome(file_of(weave.texts()), file_of(weave.texts(wanted)), switch)
        if outcome.before != outcome.after:
            outcomes[path] = outcome
    others = listing(dict.fromkeys(name for some in (later or undone).values() for name in some))
    if later:
        raise ConflictError(
            f"{refusal}: later work by {others} builds on its lines in {names(sorted(later))}. "
            "Nothing was changed. Undo that work first, or edit by hand."
        )
    if undone:
        raise ConflictError(
            f"{refusal}: its lines in {names(sorted(undone))} build on work by {others}, which is undone. "
            "Redo that first."
        )
    return outcomes
