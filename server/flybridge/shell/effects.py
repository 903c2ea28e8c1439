"""What a whole command line does to files."""

from __future__ import annotations

import os
import re
from itertools import pairwise

from flybridge.edits.rewrite import Rewrite, Write
from flybridge.shell import file_programs, git_commands, project_tools, readers
from flybridge.shell.parser import UnreadableError, commands_in
from flybridge.shell.words import UNKNOWN, Command, has_option, name_pattern, operands, plain

_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_WRAPPERS = ("env", "time", "nice", "nohup", "exec", "command", "builtin", "sudo", "timeout", "npx", "bunx", "uvx")
_RUNNERS = ("uv run", "poetry run", "pipenv run", "pdm run", "hatch run", "bundle exec", "pnpm exec", "pnpm dlx")
_SHELLS = ("sh", "bash", "zsh", "dash")
_FOUND = "{}"  # stands for each file in `find -exec`


class Effects:
    """What a command line is known to write, and what is unknown about it."""

    def __init__(self) -> None:
        self.writes: list[Write] = []  # with absolute paths
        self.may_write_more = False  # it runs something that may change files which it does not name
        self.brings_from_git = False  # as a merge, a switch or a stash does
        self.writes_at_once = True  # nothing that may take long comes before its last named write
        self.goes_on = False  # something that may take long comes after that write
        self.in_background = False
        self.steps: list[Command] = []  # for the guard: git, deletions, copies, moves, and UNKNOWN for other programs
        self.may_discard = False  # one of them can take uncommitted lines out of a working tree
        self.commits = False
        self._may_have_taken_long = False

    @property
    def only_looks(self) -> bool:
        """True only if the command is known to change no file."""
        return not (self.writes or self.may_write_more or self.brings_from_git)

    def add_line(self, line: str, folder: str) -> None:
        """Add the effects of a command line that runs in `folder`. A line that cannot be parsed may write anything."""
        try:
            commands = commands_in(line, folder)
        except UnreadableError:
            self.may_write_more = True
            return
        for command in commands:
            self.in_background |= command.in_background
            self._add_program(command)
            self._add_writes(_redirects(command))

    def _add_program(self, command: Command) -> None:
        if not command.words:
            return
        folder, name = os.path.split(command.words[0])
        arguments = command.words[1:]
        if inner := _wrapped(name, arguments):
            self._add_program(command.running(inner))
        elif (formatted := project_tools.formatted_by(name, command)) is not None:
            self._add_writes(formatted)
            self.may_write_more |= not formatted
        elif (installed := project_tools.installed_by(name, command)) is not None:
            self._add_unknown()
            self._add_writes(installed)
        elif re.fullmatch(r"python[\d.]*", name):
            self._add_python(command)
        elif folder in _SYSTEM_FOLDERS:
            self._add_system_program(name, command)
        else:
            self._add_unknown()

    def _add_system_program(self, name: str, command: Command) -> None:
        arguments = command.words[1:]
        if script := _script_of(name, command):
            self.add_line(script, command.folder)
        elif name == "git":
            self._add_git(command)
        elif name == "find":
            self._add_find(command)
        elif name == "xargs":
            inner = _after_options(arguments, ("-I", "-n", "-P", "-L", "-d", "-s"))
            fed = command.running([*(word for word in inner or ["echo"] if word != _FOUND), UNKNOWN])
            fed.fed_by = command.before_in_pipe
            self._add_program(fed)
        elif readers.only_reads(name, arguments):
            if name in readers.WAITING:
                self._add_long_step()
        elif (writes := file_programs.writes_of(name, command)) is not None:
            self._add_writes(writes)
            if name in ("rm", "unlink", "cp", "mv"):
                self.steps.append(command.running([name, *arguments]))
                self.may_discard |= name in ("rm", "unlink")
        else:
            self._add_unknown()

    def _add_git(self, command: Command) -> None:
        verb, rest = git_commands.verb_of(command)
        self.steps.append(command.running(["git", *command.words[1:]]))
        if git_commands.only_reads(verb, rest.words):
            return
        self.may_discard |= git_commands.may_discard(verb, rest)
        self.commits |= verb == "commit"
        if git_commands.brings_lines(verb, rest):
            self.brings_from_git = True
            self._add_long_step()
        elif (writes := git_commands.writes_of(verb, rest)) is not None:
            self._add_writes(writes)
        else:
            self._add_unknown()

    def _add_python(self, command: Command) -> None:
        from flybridge.shell import python_scripts  # with `ast`, which no other command needs

        self._add_writes(python_scripts.writes_of(command))
        self.may_write_more = True
        if not python_scripts.script_of(command):
            self._add_long_step()

    def _add_find(self, command: Command) -> None:
        """Add the effects of a `find` command. Its writes are known only if `-name` alone selects the files."""
        arguments = command.words[1:]
        action = next((n for n, word in enumerate(arguments) if re.match(r"-(exec|ok|delete|fprint|fls)", word)), None)
        if action is None:
            return
        tests, rest = arguments[:action], arguments[action + 1 :]
        end = next((n for n, word in enumerate(rest) if word in (";", "+")), len(rest))
        if arguments[action] not in ("-exec", "-delete") or rest[end + 1 :]:
            self._add_unknown()
            return
        inner = Effects()
        if arguments[action] == "-exec":
            inner._add_program(command.running(rest[:end]))
        else:
            inner._add_program(command.running(["rm", _FOUND]))
        self.may_write_more |= not inner.only_looks
        for step in (step for step in inner.steps if step.words[0] == "rm" and _FOUND in step.words):
            removal = command.running([UNKNOWN if word == _FOUND else word for word in step.words])
            removal.fed_by = command.running(["find", *tests])
            self.steps.append(removal)
            self.may_discard = True
        folders = tests[: next((n for n, word in enumerate(tests) if word.startswith(("-", "(", "!"))), len(tests))]
        names = [name for option, name in pairwise(tests) if option == "-name"]
        is_plain = set(tests) <= {*folders, *names, "-name", "-type", "f", "-o", "(", ")"}
        if names and is_plain and any(write.path == command.path_of(_FOUND) for write in inner.writes):
            pattern = "|".join(map(name_pattern, names))
            self._add_writes([Write(command.path_of(folder), pattern=pattern) for folder in folders or ["."]])

    def _add_writes(self, writes: list[Write]) -> None:
        for write in writes:
            if UNKNOWN in write.path:
                self.may_write_more = True
            else:
                self.writes.append(write)
                self.writes_at_once &= not self._may_have_taken_long
                self.goes_on = False

    def _add_unknown(self) -> None:
        """Add a program that may write any file and may take long."""
        self.may_write_more = True
        self.steps.append(Command([UNKNOWN], UNKNOWN))
        self._add_long_step()

    def _add_long_step(self) -> None:
        self._may_have_taken_long = self.goes_on = True


def effects_of(line: str, folder: str = UNKNOWN) -> Effects:
    """Return what a command line does when it runs in that folder."""
    effects = Effects()
    effects.add_line(line, folder)
    return effects


def only_looks(line: str) -> bool:
    return effects_of(line).only_looks


def _script_of(name: str, command: Command) -> str:
    """Return the command line that a shell or `eval` is given to run, or "" for any other program."""
    arguments = command.words[1:]
    if name == "eval":
        return plain(" ".join(arguments))
    if name not in _SHELLS:
        return ""
    if not arguments:
        return command.input
    for option, following in pairwise(arguments):
        if re.fullmatch(r"-[a-z]*c", option):
            return plain(following)
        if not (option.startswith("-") or option == "pipefail"):
            break
    return ""


def _wrapped(name: str, arguments: list[str]) -> list[str]:
    """Return the words of the command that a wrapper such as `env` or `uv run` runs, or [] for any other program."""
    if " ".join([name, *arguments[:1]]) in _RUNNERS:
        return _after_options(arguments[1:], ("--with", "--python", "--group", "--extra"))
    if re.fullmatch(r"python[\d.]*", name) and arguments[:1] == ["-m"]:
        return arguments[1:]
    if name not in _WRAPPERS or (name == "command" and has_option(arguments[:1], "vV")):
        return []
    inner = _after_options(arguments, ("-u", "-n"))
    if has_option(arguments[: len(arguments) - len(inner)], "CoS", "--chdir", "--output", "--split-string"):
        return [UNKNOWN]
    return inner


def _after_options(arguments: list[str], with_value: tuple[str, ...]) -> list[str]:
    """Return the arguments from the first one that is not an option, a variable assignment or a duration."""
    place = 0
    while place < len(arguments) and re.match(r"-|\w+=|\d[\d.]*[smh]?$", arguments[place]):
        if arguments[place] in with_value:
            place += 1
        place += 1
    return arguments[place:]


def _redirects(command: Command) -> list[Write]:
    """Return the writes that a command's redirections make."""
    writes = [command.write_to(word) for word in command.error_outputs]
    for word, appends in command.outputs:
        text = readers.output_of(command)
        if UNKNOWN in text:
            rewrites = None
        elif appends:
            rewrites = [Rewrite("append", new=text)]
        else:
            rewrites = [Rewrite("whole", new=text)]
        writes.append(command.write_to(word, rewrites, _files_read(command)))
    return writes


def _files_read(command: Command | None) -> list[str]:
    """Return the paths that programs such as `cat` and `grep` read in a pipeline, up to this command.

    Some of them may really be search patterns, not files.
    """
    paths = []
    while command:
        if command.words and command.words[0] in readers.PRINTING_FILES:
            paths += [command.path_of(word) for word in operands(command.words[1:])]
        command = command.before_in_pipe
    return [path for path in paths if UNKNOWN not in path]
