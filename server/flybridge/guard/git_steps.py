"""What each git subcommand would do to a checkout's changed files."""

import codecs
import os
import re
from collections.abc import Set

from flybridge.guard.arguments import Arguments, file_named
from flybridge.guard.checkout_copy import NO_FILE, ChangedFile, CheckoutCopy, Stash, Verb, ask
from flybridge.shell.words import UNKNOWN, Command

_WITH_VALUE = {
    "checkout": ("-b", "-B", "--orphan"),
    "switch": ("-c", "-C", "--create", "--force-create", "--orphan"),
    "restore": ("-s", "--source"),
    "stash": ("-m", "--message"),
    "clean": ("-e", "--exclude"),
    "commit": ("-m", "--message", "-F", "--file", "-C", "-c", "--author", "--date", "--fixup", "--squash", "--trailer"),
}
_STATE_FILES = {  # one of these is in the git folder while the operation is under way
    "merge": ("MERGE_HEAD",),
    "rebase": ("rebase-merge", "rebase-apply"),
    "cherry-pick": ("CHERRY_PICK_HEAD", "sequencer"),
    "revert": ("REVERT_HEAD", "sequencer"),
}


class GitStep:
    """One git command, to be rehearsed on the checkout in which it runs."""

    def __init__(self, copy: CheckoutCopy, verb: str, rest: Command, *, may_have_new_names: bool) -> None:
        """Prepare the step. `may_have_new_names` says that a commit which git does not know now may exist by then."""
        self._may_have_new_names = may_have_new_names
        self.cleaned: list[str] = []  # the files and folders that `git clean` removes, ignored ones too
        self.removed_worktrees: list[str] = []
        self._copy, self._verb = copy, verb
        self._given = Arguments(rest, _WITH_VALUE.get(verb, ()))
        self._named = {copy.path_of(file_named(rest.folder, word)) for word in _known(self._given.operands)}

    def rehearse(self) -> None:
        given = self._given
        if given.is_unclear or given.has("-h", "--help", "--dry-run"):
            return
        match self._verb:
            case "checkout":
                self._checkout()
            case "switch" if given.has("-f", "--force", "--discard-changes"):
                self._reset_hard(_first(given.operands, "HEAD"))
            case "restore":
                self._restore()
            case "reset":
                self._reset()
            case "read-tree" if given.has("--reset") and given.has("-u"):
                self._reset_hard(_first(given.operands, "HEAD"))
            case "checkout-index" if given.has("-f", "--force") and not given.has("--prefix", "--temp"):
                self._take_from_index(self._matching(["."] if given.has("-a", "--all") else given.operands))
            case "merge" | "rebase" | "cherry-pick" | "revert" if given.has("--abort", "--skip"):
                self._abort()
            case "stash":
                self._stash()
            case "clean" if not given.has("-n"):
                self._clean()
            case "rm" if not given.has("-n"):
                self._remove()
            case "add" if not given.has("-n", "-N", "--intent-to-add"):
                self._add()
            case "commit":
                self._commit()
            case "worktree" if given.words[:1] == ["remove"] and given.has("-f", "--force"):
                self._remove_worktree()

    def _matching(self, pathspecs: list[str]) -> list[ChangedFile]:
        """Return the changed files that the pathspecs match. With no known pathspec, that is none."""
        if known := _known(pathspecs):
            return self._copy.matching(self._given.folder, known)
        return []

    def _tracked_matching(self, pathspecs: list[str], commit: str = "") -> list[ChangedFile]:
        """Return what `_matching` does, for a command that fails as a whole if git does not know one of its paths."""
        files = self._matching(pathspecs)
        if files and self._copy.knows_all(self._given.folder, _known(pathspecs), commit):
            return files
        return []

    def _checkout(self) -> None:
        words, paths, source = self._given.words, self._given.paths, ""
        is_forced = self._given.has("-f", "--force")
        if words and (self._given.has_separator or self._begins_with_a_commit(words, is_forced=is_forced)):
            source, words = words[0], words[1:]
        paths = words + paths
        if is_forced and not paths:
            self._reset_hard(source or "HEAD")
        elif source:
            versions = self._copy.versions_in(source)
            for file in self._tracked_matching(paths, self._copy.commit_named(source)):
                if versions[file.path]:
                    self._put(file, versions[file.path])
        else:
            self._take_from_index(self._tracked_matching(paths))

    def _begins_with_a_commit(self, words: list[str], *, is_forced: bool) -> bool:
        """True if the first word of `git checkout` is no path. A forced one may name a branch that is yet to come."""
        if self._copy.commit_named(words[0]):
            return True
        if not is_forced or len(words) > 1:
            return False
        return not (os.path.lexists(os.path.join(self._given.folder, words[0])) or self._matching(words))

    def _is_a_remote_branch(self, name: str) -> bool:
        return bool(ask(self._copy.top, "for-each-ref", f"refs/remotes/*/{name}"))

    def _take_from_index(self, files: list[ChangedFile]) -> None:
        takes_a_side = self._given.has("--ours", "--theirs", "-m", "--merge", "--conflict")
        if any(file.is_in_conflict for file in files) and not (takes_a_side or self._given.has("-f", "--force")):
            return
        for file in files:
            if file.index and (takes_a_side or not file.is_in_conflict):
                file.replace(file.index, "discard", self._named)

    def _restore(self) -> None:
        given = self._given
        to_index = given.has("-S", "--staged")
        to_work = given.has("-W", "--worktree") or not to_index
        source = _first(given.values("-s", "--source"), "HEAD" if to_index else "")
        if not source:
            self._take_from_index(self._tracked_matching(given.operands))
            return
        versions = self._copy.versions_in(source)
        for file in self._tracked_matching(given.operands, self._copy.commit_named(source)):
            if to_work and (file.index or versions[file.path]):
                file.replace(versions[file.path], "discard", self._named)
            if to_index:
                file.index = versions[file.path]

    def _reset(self) -> None:
        given = self._given
        words, source = given.words, "HEAD"
        if given.has("--hard"):
            if len(given.operands) <= 1 and not given.paths:  # git refuses paths
                self._reset_hard(_first(words, "HEAD"))
        elif given.has("--merge"):
            self._reset_merge()
        elif not given.has("--soft", "--keep"):
            if words and self._copy.commit_named(words[0]):
                source, words = words[0], words[1:]
            versions = self._copy.versions_in(source)
            for file in self._matching([*words, *given.paths] or [":/"]):
                file.index, file.is_in_conflict = versions[file.path], False

    def _reset_hard(self, source: str) -> None:
        is_unknown = source in (UNKNOWN, "HEAD") or self._may_have_new_names
        if not (is_unknown or self._copy.commit_named(source) or self._is_a_remote_branch(source)):
            return
        versions = self._copy.versions_in(source)
        for file in self._copy.files.values():
            if file.is_tracked or file.is_in_conflict or versions[file.path]:
                self._put(file, versions[file.path])

    def _reset_merge(self) -> None:
        """Discard what is staged or in conflict. Git refuses if one of those files has been changed again."""
        staged = [file for file in self._copy.files.values() if file.is_in_conflict or file.index != file.head]
        if all(file.is_in_conflict or file.work == file.index for file in staged):
            for file in staged:
                self._put(file, file.head)

    def _abort(self) -> None:
        if not self._copy.has_git_file(*_STATE_FILES[self._verb]):
            return
        if self._verb == "rebase":
            self._reset_hard("HEAD")
        else:
            self._reset_merge()

    def _put(self, file: ChangedFile, version: str, verb: Verb = "discard") -> None:
        """Put a version into both the index and the working tree."""
        file.replace(version, verb, self._named)
        file.index, file.is_in_conflict = version, False

    def _stash(self) -> None:
        action, *words = self._given.words or ["push"]
        stashes = self._copy.stashes
        if action == "push":
            self._push_stash(words + self._given.paths)
        elif action == "save":
            self._push_stash([])
        elif action == "clear":
            while stashes:
                self._drop(stashes.pop())
        elif action in ("pop", "apply", "drop"):
            number = re.fullmatch(r"(?:(?:refs/)?stash@\{)?(\d+)\}?", _first(words, "0"))
            if not number or int(number[1]) >= len(stashes):
                return
            stash = stashes[int(number[1])]
            if action == "drop":
                self._drop(stash)
            else:
                self._apply(stash)
            if action != "apply":
                stashes.remove(stash)

    def _push_stash(self, pathspecs: list[str]) -> None:
        given = self._given
        takes_untracked = given.has("-u", "--include-untracked", "-a", "--all")
        if not pathspecs:
            files = list(self._copy.files.values())
        elif takes_untracked:
            files = self._matching(pathspecs)
        else:
            files = self._tracked_matching(pathspecs)
        if any(file.is_in_conflict for file in self._copy.files.values()):
            return
        stash = Stash()
        for file in files:
            if given.has("-S", "--staged") and file.index == file.head:
                continue
            if (file.is_tracked or takes_untracked) and not file.work == file.index == file.head:
                stash.held[file] = file.work
                self._put(file, file.index if given.has("-k", "--keep-index") else file.head, "stash")
        if given.has("-a", "--all"):
            stash.ignored = self._would_clean(["-d", "-X", "-f"], _known(pathspecs) or [":/"])
        if stash.held or stash.ignored:
            self._copy.stashes.insert(0, stash)
            self._copy.stashed_away += stash.ignored

    def _apply(self, stash: Stash) -> None:
        for file, version in stash.held.items():
            file.work = version
        self._copy.stashed_away = [path for path in self._copy.stashed_away if path not in stash.ignored]
        if stash.commit:
            self._copy.applied_stashes.add(stash.commit)

    def _drop(self, stash: Stash) -> None:
        for file in stash.held:
            file.verb = "discard"
        if stash.commit and stash.commit not in self._copy.applied_stashes:
            self._copy.dropped_stashes.append(stash.commit)

    def _clean(self) -> None:
        given = self._given
        if UNKNOWN in (*given.operands, *given.values("-e", "--exclude")):
            return
        forces = ["-f"] * len(given.values("-f", "--force"))
        if not forces and ask(given.folder, "config", "--bool", "clean.requireForce").strip() != "false":
            return
        options = [option for option in ("-d", "-x", "-X") if given.has(option)]
        options += [f"--exclude={pattern}" for pattern in given.values("-e", "--exclude")]
        self.cleaned = self._would_clean([*forces, *options], given.operands)
        files, cleaned = list(self._copy.files.values()), set(self.cleaned)
        doomed = {file for file in files if is_below(os.path.join(self._copy.top, file.path), cleaned)}
        unstaged = [file for file in files if file.was_in_index and not file.index]
        if unstaged and not given.has("-X"):  # git has yet to see them as untracked
            doomed.update(set(unstaged) & set(self._matching(given.operands or ["."])))
        for file in doomed:
            if not file.index:
                file.replace(NO_FILE, "delete", self._named)

    def _would_clean(self, options: list[str], pathspecs: list[str]) -> list[str]:
        """Return the files and folders that `git clean` names in a dry run."""
        listed = ask(self._given.folder, "clean", "--dry-run", *options, "--", *pathspecs)
        paths = re.findall(r"(?m)^Would remove (.+)$", listed)
        return [file_named(self._given.folder, _unquoted(path)) for path in paths]

    def _remove(self) -> None:
        given = self._given
        if not given.has("-r") and any(os.path.isdir(os.path.join(given.folder, word)) for word in given.operands):
            return
        if given.has("--ignore-unmatch"):
            files = self._matching(given.operands)
        else:
            files = self._tracked_matching(given.operands)
        for file in (file for file in files if file.index):
            if given.has("--cached"):
                file.index = NO_FILE
            elif given.has("-f", "--force"):  # otherwise git refuses to remove a changed file
                self._put(file, NO_FILE, "delete")

    def _add(self) -> None:
        given = self._given
        pathspecs = given.operands
        if not pathspecs and given.has("-A", "--all", "-u", "--update"):
            pathspecs = [":/"]
        for file in self._matching(pathspecs):
            if file.index or not given.has("-u", "--update"):
                file.index, file.is_in_conflict = file.work, False

    def _commit(self) -> None:
        given = self._given
        files = list(self._copy.files.values())
        if given.operands:
            files = self._matching(given.operands)
        for file in files:
            if file.index and (given.operands or given.has("-a", "--all")):
                file.index = file.work
            file.head = file.index

    def _remove_worktree(self) -> None:
        """Find the worktree by its path, or else as git does, by the unique end of its path."""
        name = _first(_known(self._given.operands[1:]), "")
        listed = re.findall(r"(?m)^worktree (.+)$", ask(self._copy.top, "worktree", "list", "--porcelain"))
        worktrees = [os.path.realpath(path) for path in listed[1:]]
        by_end = [path for path in worktrees if path.endswith(f"/{name}")]
        if len(by_end) == 1:
            self.removed_worktrees = by_end
        elif name:
            named = os.path.realpath(os.path.join(self._given.folder, name))
            self.removed_worktrees = [path for path in worktrees if path == named]


def is_below(file: str, places: Set[str]) -> bool:
    """True if the file is one of these places, or lies in one."""
    file = os.path.normpath(file)
    while file not in places and os.path.dirname(file) != file:
        file = os.path.dirname(file)
    return file in places


def _known(words: list[str]) -> list[str]:
    return [word for word in words if word and UNKNOWN not in word]


def _first(words: list[str], default: str) -> str:
    return words[0] if words else default


def _unquoted(path: str) -> str:
    """Return a path that git has printed, without the quotes and escapes that it gives to unusual ones."""
    if not path.startswith('"'):
        return path
    return os.fsdecode(codecs.decode(os.fsencode(path[1:-1]), "unicode_escape").encode("latin-1"))
