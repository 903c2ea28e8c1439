"""A command line as a flat list of steps, each with the operator that joins it to the step before."""

import os
import re
from contextlib import suppress
from typing import Literal, NamedTuple

from flybridge.sessions.test_runs.wrappers import name_of, script_of, unwrapped
from flybridge.shell.parser import UnreadableError, commands_in
from flybridge.shell.words import UNKNOWN, Command, plain

Joint = Literal[";", "&&", "||", "|"]

_CONDITIONS: dict[str, Joint] = {"&&": "&&", "||": "||"}
STATUS = "flybridge-status"  # stands in a word for `$?`
PIPE_STATUS = "flybridge-first-status"  # and for the status of a pipe's first command
_PIPE_STATUS = re.compile(r"\$\{PIPESTATUS\[0\]\}|\$\{?pipestatus\[1\]\}?")
START = os.path.normpath("/$PWD")  # stands for the folder in which a line starts, where the transcript does not tell it
# The top of the checkout is not the working folder, but it lies in the same checkout.
_OWN_FOLDER = re.compile(r"(?:\$\(|`) *(?:pwd(?: -P)?|git rev-parse --show-toplevel)(?: 2>/dev/null)? *[)`]")
_PROJECT_FOLDER = re.compile(r"\$\{[A-Z]+_PROJECT_DIR(?::-[^}]*)?\}|\$[A-Z]+_PROJECT_DIR\b")
_REMOTE = ("ssh", "docker", "docker-compose", "podman", "podman-compose", "kubectl", "wsl", "ddev", "lando", "sail")
_HEREDOC = re.compile(r"<<-? ?['\"]?(\w+)['\"]?")
_DEEPEST_SCRIPT = 3
_MOST_LINES = 200


class Step(NamedTuple):
    """A simple command without its wrappers."""

    name: str  # of its program
    words: list[str]
    joint: Joint
    files: list[str]  # to which its output is redirected
    in_background: bool = False
    script: str = ""  # the text of its heredoc
    folder: str = START
    wrappers: tuple[str, ...] = ()  # the words before its own
    variables: tuple[tuple[str, str], ...] = ()  # that the line sets for it. The last of a name holds
    is_remote: bool = False  # it runs in a container or on another machine, whose paths are not this one's


def steps_in(line: str, folder: str = START, depth: int = 0) -> list[Step]:
    """Return the steps in the order in which they would run, with those of `bash -c` in its place."""
    steps: list[Step] = []
    joint: Joint = ";"
    for command in _commands(line, folder):
        joint = _CONDITIONS.get(command.condition, joint)
        written = [plain(word) for word in command.words]
        words = unwrapped(written)
        files = [plain(file) for file, _ in command.outputs] + [plain(file) for file in command.error_outputs]
        if not words:
            if steps:  # the redirect of a group or a loop
                steps[-1].files.extend(files)
            continue
        if command.before_in_pipe:
            joint = "|"
        wrappers = tuple(written[: len(written) - len(words)])
        assigned = (word.partition("=") for word in wrappers)
        variables = (*command.variables.items(), *((name, value) for name, sign, value in assigned if sign))
        is_remote = any(name_of(word) in _REMOTE for word in (*wrappers, words[0]))
        script = script_of(words) if depth < _DEEPEST_SCRIPT else ""
        if script and (inner := steps_in(script, command.folder, depth + 1)):
            inner[0] = inner[0]._replace(joint=joint)
            for step in inner:
                in_background = step.in_background or command.in_background
                step = step._replace(files=step.files + files, in_background=in_background)
                step = step._replace(wrappers=wrappers + step.wrappers, variables=variables + step.variables)
                if is_remote:
                    step = step._replace(folder=command.folder, is_remote=True)
                steps.append(step)
        else:
            step = Step(name_of(words[0]), words, joint, files, command.in_background, command.input, command.folder)
            steps.append(step._replace(wrappers=wrappers, variables=variables, is_remote=is_remote))
        joint = ";"
    return steps


def _commands(line: str, folder: str) -> list[Command]:
    """Return a line's commands. What the grammar does not take as a whole is read line by line."""
    line = _PIPE_STATUS.sub(PIPE_STATUS, plain(line)).replace("$?", STATUS).replace(UNKNOWN, "${unknown}")
    line = _PROJECT_FOLDER.sub(lambda _: "/\\$PWD", _OWN_FOLDER.sub("${PWD}", line))
    with suppress(UnreadableError):
        return commands_in(line, folder)
    commands = []
    for part in _outside_heredocs(line)[:_MOST_LINES]:
        with suppress(UnreadableError):
            *found, last = commands_in(f"{part}\n:", folder)
            commands += found
            folder = last.folder
    return [*commands, Command([":"], folder)]  # so that the exit status is taken for nobody's


def _outside_heredocs(text: str) -> list[str]:
    lines, end = [], ""
    for line in text.splitlines():
        if not end:
            lines.append(_HEREDOC.sub("", line))
            end = "".join(_HEREDOC.findall(line)[:1])
        elif line.strip() == end:
            end = ""
    return lines
