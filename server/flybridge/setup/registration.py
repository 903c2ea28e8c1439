"""Which parts a host needs for one project, and in which files they belong."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flybridge import stored_paths, system
from flybridge.hosts import registry
from flybridge.hosts.host_settings import HostSettings
from flybridge.hosts.host_setup import HostSetup, Obstacle, RuleTable, Slot
from flybridge.model.errors import ConflictError, FlybridgeError, NotFoundError
from flybridge.repo.checkout import is_checkout
from flybridge.repo.git import git
from flybridge.setup import file_edits
from flybridge.setup.parts import (
    HOOK_PROGRAM,
    ExcludePart,
    ExtensionListPart,
    ExtensionPart,
    HookFilePart,
    HooksPart,
    InstructionsPart,
    Part,
    RulesPart,
    RuleTablePart,
    ServerPart,
    WorktreeAccessPart,
)
from flybridge.store.folder import Folder
from flybridge.store.settings import read_settings

_HOLD_SECONDS = 3_600  # how long a paused agent's call is held; then it is refused, and the next one is held
_CALL_SECONDS = 3_600  # how long a host should give a call of ours, unless the checks may take longer


class Outcome(NamedTuple):
    """What came of adding or removing one part. If there was a problem, `part` is None."""

    part: Part | None
    changed: bool = False
    problem: str = ""


class Registration:
    """One host's set-up for one project. It can be added, removed and inspected."""

    def __init__(self, setup: HostSetup, folder: Folder) -> None:
        self.setup = setup
        self.host = setup.host
        self.folder = folder
        self._checkout = folder.checkout

    def host_is_installed(self) -> bool:
        """True if the host's program is on the PATH, or one of its folders exists."""
        if shutil.which(self.host.program):
            return True
        return any(self._file(folder).exists() for folder in self.setup.install_folders)

    def add(self, *, with_note: bool = True) -> list[Outcome]:
        """Put each part into its file, and keep those files out of commits. A problem holds no other part up."""
        had_lost_entries = self.has_lost_entries()
        outcomes = []
        for make_part in self.part_makers():
            try:
                part = make_part()
                if isinstance(part, InstructionsPart) and not with_note:
                    continue
                outcomes.append(Outcome(part, file_edits.add(part)))
                outcomes.extend(Outcome(line, file_edits.add(line)) for line in self._exclusions(part))
            except FlybridgeError as problem:
                outcomes.append(Outcome(None, problem=str(problem)))
        if had_lost_entries and (watched := self.setup.watched_file()):
            with suppress(OSError):  # the person is told to restart the host in any case
                os.utime(self._file(watched))
        return outcomes

    def remove(self, keep: Sequence[Path] = ()) -> list[Outcome]:
        """Take each part out of its file, except from the files in `keep`: real paths that another host still reads."""
        outcomes: list[Outcome] = []
        for part in reversed([part for part in self._own_parts() if part.file.resolve() not in keep]):
            try:
                outcomes.extend(Outcome(each, file_edits.remove(each)) for each in (part, *self._exclusions(part)))
            except FlybridgeError as problem:
                outcomes.append(Outcome(None, problem=str(problem)))
        return outcomes

    def is_set_up(self) -> bool:
        """True if the server or the hooks are registered for this host."""
        return any(
            _is_present(part) for part in self._own_parts() if isinstance(part, ServerPart | HooksPart | HookFilePart)
        )

    def has_lost_entries(self) -> bool:
        """True if `init` set this host up, and its server or its hooks have since gone in some other way than `remove`.

        The lines in git's `info/exclude` tell: `add` writes them, `remove` takes them out, and `git clean` leaves them.
        A host whose files cannot be read is left to `flybridge doctor`.
        """
        try:
            return self._lacks_added_entry()
        except (FlybridgeError, OSError):
            return False

    def _lacks_added_entry(self) -> bool:
        entries: list[Part] = [self.server()]
        if self.setup.hook_slots():
            entries.append(self.hooks())
        own_entry = entries[-1]  # two hosts may read one server entry, but never the same hooks
        if not (_is_present(own_entry) or self._was_added(own_entry)):
            return False
        return any(self._was_added(part) and not _is_present(part) for part in entries)

    def note_is_ignored(self) -> bool:
        """True if git ignores the file that has, or would get, the note for agents."""
        if not self.setup.instruction_files:
            return False
        try:
            return bool(self._git("check-ignore", "--", str(self.instructions().file)))
        except FlybridgeError:  # git fails if it does not
            return False

    def _was_added(self, part: Part) -> bool:
        return any(map(_is_present, self._exclusions(part)))

    def obstacles(self) -> list[Obstacle]:
        """Return the settings because of which the host would ignore its set-up. An unreadable file counts as one."""
        project = _InspectedProject(self)
        found = list(self.setup.obstacles(project))
        unknown = "cannot be read, so it is not known whether the host runs Flybridge."
        return [*(Obstacle(f"{file} {unknown}", "Mend that file.") for file in project.unreadable), *found]

    def misses_settings_in(self, folder: Path) -> bool:
        """True if the host, started in this folder, would not find what `add` wrote."""
        if self.setup.finds_settings_above or folder == self._checkout or not folder.is_relative_to(self._checkout):
            return False
        return not self._choose(self.setup.server_slots(str(self._checkout))).all_projects

    def part_makers(self) -> Iterator[Callable[[], Part]]:
        """Yield a function for each part that the host needs. It returns the part, or raises if no file can take it."""
        yield self.server
        if self.setup.hook_slots():
            yield self.hooks
            yield self.instructions
        if self.setup.extension_slots():
            yield self.extension
        if self.setup.extension_list_slots():
            yield self.extension_list
        if self.setup.rules():
            yield self.rules
        if self._hides_worktrees():
            yield self.worktree_access

    def server(self) -> ServerPart:
        return self._server_at(self._choose(self.setup.server_slots(str(self._checkout))))

    def hooks(self) -> HooksPart | HookFilePart:
        return self._hooks_at(self._choose(self.setup.hook_slots()))

    def extension(self) -> ExtensionPart:
        return self._extension_at(self._choose(self.setup.extension_slots()))

    def extension_list(self) -> ExtensionListPart:
        return self._extension_list_at(self._choose(self.setup.extension_list_slots()))

    def rules(self) -> RulesPart | RuleTablePart:
        return self._rules_at(self._choose(self._rule_slots()))

    def _rule_slots(self) -> list[Slot]:
        if isinstance(rules := self.setup.rules(), RuleTable):
            return self.setup.server_slots(str(self._checkout))
        if rules:
            return self.setup.hook_slots()
        return []

    def worktree_access(self) -> WorktreeAccessPart:
        return WorktreeAccessPart(self._file(self.setup.ignore_file), self._path_in_checkout(self.folder.path) or "")

    def _hides_worktrees(self) -> bool:
        """True if the host would not read the board's worktrees, which lie in the checkout and which git ignores."""
        return bool(self.setup.ignore_file and self._path_in_checkout(self.folder.path))

    def instructions(self) -> InstructionsPart:
        files = [self._file(name) for name in self.setup.instruction_files]
        return InstructionsPart(next(filter(Path.exists, files), files[0]))

    def hook_command(self) -> str:
        """Return the command line that the host is to run as its hook."""
        words = [_program(HOOK_PROGRAM), self.host.name, *self._board_option(), "--hold", str(_HOLD_SECONDS - 60)]
        try:
            return system.command_line(words)
        except ValueError as error:
            raise ConflictError(
                f"A hook's command cannot hold {error}, since the shells of Windows quote differently. "
                "Move it to a folder whose path has only letters, digits, - and _."
            ) from None

    def _server_at(self, slot: Slot) -> ServerPart:
        entry = self.setup.server_entry([_program("flybridge"), "serve", *self._board_option()])
        defaults = self.setup.server_defaults(slot, self._call_seconds())
        return ServerPart(self._file(slot.file), slot.keys, entry, defaults)

    def _call_seconds(self) -> int:
        """Return how long the host should give a call of ours: long enough for all of the project's checks."""
        with suppress(FlybridgeError):  # doctor names broken settings
            limits = (check.timeout_seconds for check in read_settings(self.folder.root).checks.values())
            return max(_CALL_SECONDS, int(min(sum(limits), 86_400)) + 60)
        return _CALL_SECONDS

    def _rules_at(self, slot: Slot) -> RulesPart | RuleTablePart:
        rules = self.setup.rules()
        assert rules
        if isinstance(rules, RuleTable):
            return RuleTablePart(self._file(slot.file), rules.keys, rules.actions)
        if separate := self.setup.rules_slot(str(self.folder.root)):
            return RulesPart(self._file(separate.file), (*separate.keys, *rules.keys), rules.entries)
        carried: tuple[str, ...] = ()
        if rules.replaces_users_list and not slot.all_projects:
            users = HostSettings(self._file(self.setup.hook_slots()[-1].file))
            carried = tuple(rule for rule in users.names(*rules.keys) if rule not in rules.entries)
        return RulesPart(self._file(slot.file), rules.keys, rules.entries, carried)

    def _hooks_at(self, slot: Slot) -> HooksPart | HookFilePart:
        if text := self.setup.hook_file(self.hook_command(), _HOLD_SECONDS):
            return HookFilePart(self._file(slot.file), text)
        return HooksPart(self._file(slot.file), slot.keys, self.setup.hook_entries(self.hook_command(), _HOLD_SECONDS))

    def _extension_at(self, slot: Slot) -> ExtensionPart:
        return ExtensionPart(self._file(slot.file), self.setup.extension_file(self.hook_command()))

    def _extension_list_at(self, slot: Slot) -> ExtensionListPart:
        return ExtensionListPart(self._file(slot.file), slot.keys, (self.setup.extension_entry(),))

    def _board_option(self) -> list[str]:
        """Return the `--board` option for our commands, or nothing if they find the board without it."""
        if self.folder.path == self.folder.top / stored_paths.BOARD and self.setup.starts_server_in_project:
            return []
        return ["--board", str(self.folder.path)]

    def _choose(self, slots: list[Slot]) -> Slot:
        """Return the first slot that may be written, or raise.

        This computer's paths must not reach a teammate through git, nor this project's board another project.
        """
        for slot in slots:
            if not self._is_tracked(slot) and not (slot.all_projects and self._board_option()):
                return slot
        raise ConflictError(
            f"Git tracks {slots[0].file}, so this computer's paths do not belong in it. "
            "Untrack it, or register Flybridge there by hand, as docs/hosts.md shows."
        )

    def _own_parts(self) -> list[Part]:
        """Return the `_possible_parts`, without a server entry that two hosts read and that belongs to the other.

        The entry belongs to the other host if that one has our hooks. If neither has, it belongs to the host whose
        file it is.
        """
        others_files: set[Path] = set()
        for other in host_registrations(self.folder):
            is_others_file = self.setup.shares_server_with == other.host.name
            if not (is_others_file or other.setup.shares_server_with == self.host.name):
                continue
            if other._has_hooks() or (is_others_file and not self._has_hooks()):
                others_files.update(part.file for part in other._possible_parts() if isinstance(part, ServerPart))
        return [part for part in self._possible_parts() if part.file not in others_files]

    def _has_hooks(self) -> bool:
        """True if our hooks are registered for this host."""
        return any(_is_present(part) for part in self._possible_parts() if isinstance(part, HooksPart | HookFilePart))

    def _possible_parts(self) -> list[Part]:
        """Return each entry that `init` may have made in the host's settings: server, hooks, rules and instructions.

        `init` writes to no file that git tracks, and to the settings for all projects only if the project's own are
        tracked.
        """
        parts: list[Part] = []
        for slots, part_at in (
            (self.setup.server_slots(str(self._checkout)), self._server_at),
            (self.setup.hook_slots(), self._hooks_at),
            (self._rule_slots(), self._rules_at),
            (self.setup.extension_slots(), self._extension_at),
            (self.setup.extension_list_slots(), self._extension_list_at),
        ):
            if slots and self._is_tracked(slots[0]):
                parts.extend(map(part_at, slots[1:]))
            else:
                parts.extend(part_at(slot) for slot in slots if not slot.all_projects)
        if self._hides_worktrees():
            parts.append(self.worktree_access())
        return [*parts, *(InstructionsPart(self._file(name)) for name in self.setup.instruction_files)]

    def _is_tracked(self, slot: Slot) -> bool:
        path = self._path_in_checkout(self._file(slot.file))
        return bool(path and self._git("ls-files", "--", path))

    def _exclusions(self, part: Part) -> list[ExcludePart]:
        """Return the line that keeps the part's file out of commits, or nothing if it needs none."""
        if isinstance(part, InstructionsPart):  # the note holds no path of this computer
            return []
        path = self._path_in_checkout(part.file)
        if path and (exclude_file := self._git("rev-parse", "--git-path", "info/exclude")):
            return [ExcludePart(self._checkout / exclude_file, f"/{path}")]
        return []

    def _path_in_checkout(self, file: Path) -> str | None:
        """Return the file's real path relative to the checkout, or None if it lies outside."""
        target = file.resolve()
        if not target.is_relative_to(self._checkout):
            return None
        return target.relative_to(self._checkout).as_posix()

    def _git(self, *arguments: str) -> str:
        """Return what a git command prints, or "" if the project is no git checkout."""
        if not is_checkout(self._checkout):
            return ""
        return git(self._checkout, *arguments).strip()

    def _file(self, name: str) -> Path:
        return self._checkout / Path(name).expanduser()


class _InspectedProject:
    """The `host_setup.Project` in which a host looks for obstacles. It remembers the files that could not be read."""

    def __init__(self, registration: Registration) -> None:
        self._registration = registration
        self.checkout = registration.folder.checkout
        self.root = registration.folder.root
        self.unreadable: set[Path] = set()

    def settings(self, *files: str) -> HostSettings:
        settings = HostSettings(*(self.checkout / Path(file).expanduser() for file in files))
        self.unreadable.update(settings.unreadable)
        return settings

    def server_file(self) -> Path:
        return self._registration.server().file

    def hooks_file(self) -> Path:
        return self._registration.hooks().file

    def hook_command(self) -> str:
        return self._registration.hook_command()


def host_registrations(folder: Folder) -> list[Registration]:
    """Return a registration for every host, whether or not it is installed."""
    return [Registration(registry.setup_of(name), folder) for name in registry.names()]


def hosts_set_up(folder: Folder) -> list[str]:
    """Return the titles of the hosts that are set up. One whose files cannot be read is left to `flybridge doctor`."""
    titles = []
    for registration in host_registrations(folder):
        with suppress(FlybridgeError, OSError):
            if registration.is_set_up():
                titles.append(registration.host.title)
    return titles


def hosts_that_lost_entries(folder: Folder) -> list[Registration]:
    return [registration for registration in host_registrations(folder) if registration.has_lost_entries()]


def hosts_behind(folder: Folder) -> list[str]:
    """Return the titles of the hosts whose hooks lack events that `init` adds today, such as those for prompts."""
    titles = []
    for registration in host_registrations(folder):
        with suppress(FlybridgeError, OSError):
            if _lacks_hook_events(registration):
                titles.append(registration.host.title)
    return titles


def _lacks_hook_events(registration: Registration) -> bool:
    """True if the host has some of our hooks in a file that it shares with others, but not one for every event."""
    if not registration.setup.hook_slots():
        return False
    part = registration.hooks()
    if not (isinstance(part, HooksPart) and file_edits.is_present(part)):
        return False
    hooked = {event for event, commands in part.commands_in(file_edits.text_of(part)).items() if commands}
    return not hooked.issuperset(part.entries)


def _is_present(part: Part) -> bool:
    """True if the part is in its file. A file that no longer parses counts if it names Flybridge."""
    try:
        return file_edits.is_present(part)
    except FlybridgeError:
        return part.file.is_file() and b"flybridge" in part.file.read_bytes()


def _program(name: str) -> str:
    """Return the full path of one of our programs, since a host's PATH may lack the folder that it is in."""
    beside = os.pathsep.join([sysconfig.get_path("scripts"), os.path.dirname(os.path.abspath(sys.argv[0]))])
    if found := shutil.which(name, path=beside) or shutil.which(name):
        return Path(found).absolute().as_posix()
    raise NotFoundError(f"The {name} program was not found. Install Flybridge again.")
