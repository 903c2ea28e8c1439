"""Rehearsing a command line's steps, in their order, on copies of the project's checkouts.

This loads no board, so a command that touches nothing uncommitted costs only a few questions to git.
"""

import os
from collections.abc import Iterable
from functools import cached_property

from flybridge import stored_paths, system
from flybridge.guard import ignored_files
from flybridge.guard.arguments import Arguments, file_named
from flybridge.guard.checkout_copy import NO_FILE, ChangedFile, CheckoutCopy, ask
from flybridge.guard.git_steps import GitStep, is_below
from flybridge.shell import git_commands
from flybridge.shell.words import UNKNOWN, Command
from flybridge.store import location


class Rehearsal:
    """What the steps of one command line would leave of the project's uncommitted files."""

    def __init__(self, board: str, root: str, steps: Iterable[Command]) -> None:
        self.copies: dict[str, CheckoutCopy] = {}  # by the top of each checkout that a step reaches
        self._board, self._root = system.real_path(board), root
        self._deleted: list[str] = []  # whole files and folders
        self._backups: dict[str, tuple[ChangedFile, str]] = {}  # by its path: each copy of a changed file's version
        self._may_have_new_names = False  # an earlier step may have made or fetched a branch or a commit
        for step in steps:
            self._rehearse(step)

    @property
    def deletes_the_board(self) -> bool:
        return is_below(os.path.join(self._board, stored_paths.LOG), self._gone())

    @cached_property
    def deleted_settings(self) -> list[str]:
        """Return the files in the main checkout that `init` wrote for hosts, and that would be gone."""
        if not (gone := self._gone()):
            return []
        return ignored_files.settings_among(self._root, gone)

    @property
    def deletes_hooks(self) -> bool:
        return any(ignored_files.holds_hooks(os.path.join(self._root, path)) for path in self.deleted_settings)

    def other_ignored_files(self) -> list[str]:
        """Return the main checkout's ignored files and folders that would be deleted, but for Flybridge's own."""
        paths = ignored_files.ignored_among(self._root, self._deleted)
        others = (path for path in paths if path not in self.deleted_settings)
        return [path for path in others if not is_below(os.path.normpath(f"{self._root}/{path}"), {self._board})]

    @property
    def loses_anything(self) -> bool:
        """True if uncommitted lines would be lost, whoever wrote them."""
        files = (file for copy in self.copies.values() for file in copy.files.values())
        has_dropped = any(copy.dropped_stashes for copy in self.copies.values())
        return has_dropped or self.deletes_the_board or any(file.loses_lines for file in files) or self.deletes_hooks

    @property
    def commits_anything(self) -> bool:
        return any(file.is_committed for copy in self.copies.values() for file in copy.files.values())

    def _gone(self) -> set[str]:
        """Return the whole files and folders that would be deleted or stashed."""
        return {*self._deleted, *(path for copy in self.copies.values() for path in copy.stashed_away)}

    def _rehearse(self, step: Command) -> None:
        program = step.words[0]
        if program == "git":
            self._rehearse_git(step)
            self._may_have_new_names = True
        elif program == UNKNOWN:
            self._may_have_new_names = True
        elif program in ("cp", "mv"):
            self._copy_file(step, moves=program == "mv")
        else:
            self._remove(step)

    def _rehearse_git(self, step: Command) -> None:
        verb, rest = git_commands.verb_of(step)
        if git_commands.only_reads(verb, rest.words):
            return
        if not os.path.isdir(rest.folder) or not (copy := self._copy_around(rest.folder)):
            return
        git_step = GitStep(copy, verb, rest, may_have_new_names=self._may_have_new_names)
        git_step.rehearse()
        self._deleted += git_step.cleaned
        self._delete_worktrees_in(git_step.cleaned + git_step.removed_worktrees)

    def _remove(self, step: Command) -> None:
        given = _arguments_of(step)
        if given.has("-i", "-I", "--interactive") and not given.has("-f", "--force"):
            return
        places = _places_in(given)
        if not given.has("-r", "-R", "--recursive"):
            places = [place for place in places if not _is_folder(place)]
        literal = {file_named(step.folder, word) for word in step.words[1:] if UNKNOWN not in step.folder + word}
        self._delete([place for place in places if place in literal], is_named=True)
        self._delete([place for place in places if place not in literal], is_named=False)

    def _delete(self, places: list[str], *, is_named: bool) -> None:
        """Delete files and whole folders. `is_named` says that the command spells their paths out."""
        places = [place for place in places if os.path.lexists(place)]
        self._deleted += places
        for folder in {os.path.dirname(place) for place in places}:
            self._copy_around(folder)
        for copy in self.copies.values():
            inside = {place for place in places if is_below(place, {copy.top})}
            for file in copy.files.values():
                if is_below(os.path.join(copy.top, file.path), inside):
                    file.replace(NO_FILE, "delete", [file.path] if is_named else [])
        self._delete_worktrees_in(places)

    def _delete_worktrees_in(self, places: list[str]) -> None:
        if not (folders := set(filter(_is_folder, places))):
            return
        for line in ask(self._root, "worktree", "list", "--porcelain").split("\n"):
            top = system.real_path(line.removeprefix("worktree "))
            if line.startswith("worktree ") and is_below(top, folders) and (copy := self._copy_around(top)):
                for file in copy.files.values():
                    file.replace(NO_FILE, "delete")

    def _copy_file(self, step: Command, *, moves: bool) -> None:
        """Follow a copy or a move of one file, only to see that a backup is put back or that a file has moved away."""
        given = _arguments_of(step)
        if len(given.operands) != 2 or len(places := _places_in(given)) != 2:
            return
        source, target = places
        if os.path.isdir(target):
            target = os.path.join(target, os.path.basename(source))
        if source in self._backups:
            file, version = self._backups[source]
            if file is self._changed_file(target):
                file.work = version
        elif changed := self._changed_file(source):
            self._backups[target] = changed, changed.work
            changed.has_moved |= moves

    def _changed_file(self, place: str) -> ChangedFile | None:
        if copy := self._copy_around(os.path.dirname(place)):
            return copy.files.get(copy.path_of(place))
        return None

    def _copy_around(self, folder: str) -> CheckoutCopy | None:
        """Return the copy of the project's checkout that holds this folder, or None if it lies in none."""
        top = location.checkout_of(folder)
        if not top or location.main_checkout(top) != self._root:
            return None
        if top not in self.copies:
            self.copies[top] = CheckoutCopy(top)
        return self.copies[top]


def _arguments_of(step: Command) -> Arguments:
    return Arguments(step.running(step.words[1:]))


def _places_in(given: Arguments) -> list[str]:
    """Return the paths of the operands, as far as they are known."""
    words = [word for word in given.operands if word and UNKNOWN not in os.path.join(given.folder, word)]
    return [file_named(given.folder, word) for word in words]


def _is_folder(place: str) -> bool:
    return os.path.isdir(place) and not os.path.islink(place)
