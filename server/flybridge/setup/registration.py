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
from flybridge.hosts.host import Host, Obstacle, RuleTable, Slot, load, names
from flybridge.hosts.host_settings import HostSettings
from flybridge.model.errors import ConflictError, FlybridgeError, NotFoundError
from flybridge.repo.checkout import is_checkout
from flybridge.repo.git import git
from flybridge.setup import file_edits
from flybridge.setup.parts import (
    HOOK_PROGRAM,
    ExcludePart,
    ExtensionPart,
    HookFilePart,
    HooksPart,
    InstructionsPart,
    OpeningPart,
    Part,
    RulesPart,
    RuleTablePart,
    ServerPart,
)
from flybridge.store.folder import Folder
from flybridge.store.settings import read_settings

_HOLD_SECONDS = 3_600  # of a paused agent's call; then it is refused, and the next one is held
_CALL_SECONDS = 3_600  # that a host should give a call of ours, or more if the checks may take more


class Outcome(NamedTuple):
    part: Part | None
    changed: bool = False
    problem: str = ""


class Registration:
    def __init__(self, host: Host, folder: Folder) -> None:
        self.host = host
        self.folder = folder
        self._checkout = folder.checkout
        self._unreadable: list[Path] = []

    def host_is_installed(self) -> bool:
        return bool(shutil.which(self.host.program)) or any(self._file(trace).exists() for trace in self.host.traces)

    def add(self) -> list[Outcome]:
        outcomes = []
        for choose in self.choices():
            try:
                part = choose()
                outcomes.append(Outcome(part, file_edits.add(part)))
                outcomes.extend(Outcome(line, file_edits.add(line)) for line in self._exclusions(part))
            except FlybridgeError as problem:
                outcomes.append(Outcome(None, problem=str(problem)))
        return outcomes

    def remove(self, keep: Sequence[Path] = ()) -> list[Outcome]:
        """`keep` has the real paths of files that another host still reads."""
        outcomes: list[Outcome] = []
        for part in reversed([part for part in self._own_parts() if part.file.resolve() not in keep]):
            try:
                outcomes.extend(Outcome(each, file_edits.remove(each)) for each in (part, *self._exclusions(part)))
            except FlybridgeError as problem:
                outcomes.append(Outcome(None, problem=str(problem)))
        return outcomes

    def is_set_up(self) -> bool:
        """Wholly or in part."""
        return any(
            _is_there(part) for part in self._own_parts() if isinstance(part, ServerPart | HooksPart | HookFilePart)
        )

    def settings(self, *names: str) -> HostSettings:
        settings = HostSettings(*map(self._file, names))
        self._unreadable += settings.unreadable
        return settings

    def obstacles(self) -> list[Obstacle]:
        """For a host that is set up. A file that cannot be read may hold any."""
        self._unreadable = []
        found = list(self.host.obstacles(self))
        unknown = "cannot be read, so it is not known whether the host runs Flybridge."
        return [*(Obstacle(f"{file} {unknown}", "Mend that file.") for file in set(self._unreadable)), *found]

    def misses_settings_in(self, folder: Path) -> bool:
        """Whether the host, started in this folder, would not find what `add` wrote."""
        if self.host.looks_above or folder == self._checkout or not folder.is_relative_to(self._checkout):
            return False
        return not self._choose(self.host.server_slots(str(self._checkout))).all_projects

    def choices(self) -> Iterator[Callable[[], Part]]:
        """Each may refuse, without holding the others up."""
        yield self.server
        if self.host.hook_slots():
            yield self.hooks
            yield self.instructions
        if self.host.extension_slots():
            yield self.extension
        if self.host.rules():
            yield self.rules
        if self._hides_worktrees():
            yield self.opening

    def server(self) -> ServerPart:
        return self._server_at(self._choose(self.host.server_slots(str(self._checkout))))

    def hooks(self) -> HooksPart | HookFilePart:
        return self._hooks_at(self._choose(self.host.hook_slots()))

    def extension(self) -> ExtensionPart:
        return self._extension_at(self._choose(self.host.extension_slots()))

    def rules(self) -> RulesPart | RuleTablePart:
        return self._rules_at(self._choose(self._rule_slots()))

    def _rule_slots(self) -> list[Slot]:
        if isinstance(rules := self.host.rules(), RuleTable):
            return self.host.server_slots(str(self._checkout))
        return self.host.hook_slots() if rules else []

    def opening(self) -> OpeningPart:
        return OpeningPart(self._file(self.host.ignore_file), self._inside(self.folder.path) or "")

    def _hides_worktrees(self) -> bool:
        return bool(self.host.ignore_file and self._inside(self.folder.path))

    def instructions(self) -> InstructionsPart:
        files = [self._file(name) for name in self.host.instruction_files]
        return InstructionsPart(next(filter(Path.exists, files), files[0]))

    def hook_command(self) -> str:
        words = [_program(HOOK_PROGRAM), self.host.name, *self._board_option(), "--hold", str(_HOLD_SECONDS - 60)]
        try:
            return system.command_line(words)
        except ValueError as error:
            raise ConflictError(
                f"A hook's command cannot hold {error}, since the shells of Windows quote differently. "
                "Move it to a folder whose path has only letters, digits, - and _."
            ) from None

    def _server_at(self, place: Slot) -> ServerPart:
        entry = self.host.server_entry([_program("flybridge"), "serve", *self._board_option()])
        defaults = self.host.server_defaults(place, self._call_seconds())
        return ServerPart(self._file(place.file), place.keys, entry, defaults)

    def _call_seconds(self) -> int:
        with suppress(FlybridgeError):  # doctor names broken settings
            limits = (check.timeout_seconds for check in read_settings(self.folder.root).checks.values())
            return max(_CALL_SECONDS, int(min(sum(limits), 86_400)) + 60)
        return _CALL_SECONDS

    def _rules_at(self, place: Slot) -> RulesPart | RuleTablePart:
        rules = self.host.rules()
        assert rules
        if isinstance(rules, RuleTable):
            return RuleTablePart(self._file(place.file), rules.keys, rules.actions)
        if apart := self.host.rules_slot(str(self.folder.root)):
            return RulesPart(self._file(apart.file), (*apart.keys, *rules.keys), rules.tools)
        own = self._file(self.host.hook_slots()[-1].file)
        hidden = HostSettings(own).names(*rules.keys) if rules.hides_own and not place.all_projects else []
        carried = tuple(rule for rule in hidden if rule not in rules.tools)
        return RulesPart(self._file(place.file), rules.keys, rules.tools, carried)

    def _hooks_at(self, place: Slot) -> HooksPart | HookFilePart:
        if text := self.host.hook_file(self.hook_command(), _HOLD_SECONDS):
            return HookFilePart(self._file(place.file), text)
        return HooksPart(self._file(place.file), place.keys, self.host.hook_entries(self.hook_command(), _HOLD_SECONDS))

    def _extension_at(self, place: Slot) -> ExtensionPart:
        return ExtensionPart(self._file(place.file), self.host.extension_file(self.hook_command()))

    def _board_option(self) -> list[str]:
        is_found = self.folder.path == self.folder.top / stored_paths.BOARD and self.host.starts_server_in_project
        return [] if is_found else ["--board", str(self.folder.path)]

    def _choose(self, places: list[Slot]) -> Slot:
        """This computer's paths must not reach a teammate, nor this project's board another project."""
        for place in places:
            if not self._is_tracked(place) and not (place.all_projects and self._board_option()):
                return place
        raise ConflictError(
            f"Git tracks {places[0].file}, so this computer's paths do not belong in it. "
            "Untrack it, or register Flybridge there by hand, as docs/hosts.md shows."
        )

    def _own_parts(self) -> list[Part]:
        """Without a server entry that two hosts read, if it is the other's: hooks tell who has been set up."""
        lender = self.host.borrows_server_from
        others = [
            host for host in map(load, names()) if lender == host.name or host.borrows_server_from == self.host.name
        ]
        theirs = {
            part.file
            for other in (Registration(host, self.folder) for host in others)
            if other._has_hooks() or (lender and not self._has_hooks())
            for part in other._parts_on_record()
            if isinstance(part, ServerPart)
        }
        return [part for part in self._parts_on_record() if part.file not in theirs]

    def _has_hooks(self) -> bool:
        return any(_is_there(part) for part in self._parts_on_record() if isinstance(part, HooksPart | HookFilePart))

    def _parts_on_record(self) -> list[Part]:
        """Wherever `add` may have put one: in no tracked settings, and in those of all projects only instead."""
        parts: list[Part] = []
        for places, part_at in (
            (self.host.server_slots(str(self._checkout)), self._server_at),
            (self.host.hook_slots(), self._hooks_at),
            (self._rule_slots(), self._rules_at),
            (self.host.extension_slots(), self._extension_at),
        ):
            if places and self._is_tracked(places[0]):
                parts.extend(map(part_at, places[1:]))
            else:
                parts.extend(part_at(place) for place in places if not place.all_projects)
        if self._hides_worktrees():
            parts.append(self.opening())
        return [*parts, *(InstructionsPart(self._file(name)) for name in self.host.instruction_files)]

    def _is_tracked(self, place: Slot) -> bool:
        path = self._inside(self._file(place.file))
        return bool(path and self._git("ls-files", "--", path))

    def _exclusions(self, part: Part) -> list[ExcludePart]:
        path = None if isinstance(part, InstructionsPart) else self._inside(part.file)
        exclude = path and self._git("rev-parse", "--git-path", "info/exclude")
        return [ExcludePart(self._checkout / exclude, f"/{path}")] if exclude else []

    def _inside(self, file: Path) -> str | None:
        target = file.resolve()
        return target.relative_to(self._checkout).as_posix() if target.is_relative_to(self._checkout) else None

    def _git(self, *arguments: str) -> str:
        return git(self._checkout, *arguments).strip() if is_checkout(self._checkout) else ""

    def _file(self, name: str) -> Path:
        return self._checkout / Path(name).expanduser()


def hosts_set_up(folder: Folder) -> list[str]:
    """Their titles. `flybridge doctor` explains one that cannot be told."""
    titles = []
    for host in map(load, names()):
        with suppress(FlybridgeError, OSError):
            titles += [host.title] if Registration(host, folder).is_set_up() else []
    return titles


def hosts_behind(folder: Folder) -> list[str]:
    """The titles of those whose hooks lack events that `init` adds today, such as those for prompts."""
    titles = []
    for host in map(load, names()):
        with suppress(FlybridgeError, OSError):
            part = Registration(host, folder).hooks() if host.hook_slots() else None
            if isinstance(part, HooksPart) and file_edits.is_present(part):
                hooked = {event for event, commands in part.commands_in(file_edits.text_of(part)).items() if commands}
                titles += [host.title] if host.hook_entries("", _HOLD_SECONDS).keys() - hooked else []
    return titles


def _is_there(part: Part) -> bool:
    try:
        return file_edits.is_present(part)
    except FlybridgeError:
        return part.file.is_file() and b"flybridge" in part.file.read_bytes()  # it no longer parses


def _program(name: str) -> str:
    """Its full path, since a host's PATH may lack the environment that Flybridge is installed in."""
    beside = os.pathsep.join([sysconfig.get_path("scripts"), os.path.dirname(os.path.abspath(sys.argv[0]))])
    if found := shutil.which(name, path=beside) or shutil.which(name):
        return Path(found).absolute().as_posix()
    raise NotFoundError(f"The {name} program was not found. Install Flybridge again.")
