"""A command line as a flat list of steps, each with the operator that joins it to the step before."""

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


def steps_in(line: str, depth: int = 0) -> list[Step]:
    """Return the steps in the order in which they would run, with those of `bash -c` in its place."""
    steps: list[Step] = []
    joint: Joint = ";"
    for command in _commands(line):
        joint = _CONDITIONS.get(command.condition, joint)
        words = unwrapped([plain(word) for word in command.words])
        files = [plain(file) for file, _ in command.outputs] + [plain(file) for file in command.error_outputs]
        if not words:
            if steps:  # the redirect of a group or a loop
                steps[-1].files.extend(files)
            continue
        if command.before_in_pipe:
            joint = "|"
        script = script_of(words) if depth < _DEEPEST_SCRIPT else ""
        if script and (inner := steps_in(script, depth + 1)):
            inner[0] = inner[0]._replace(joint=joint)
            for step in inner:
                in_background = step.in_background or command.in_background
                steps.append(step._replace(files=step.files + files, in_background=in_background))
        else:
            steps.append(Step(name_of(words[0]), words, joint, files, command.in_background, command.input))
        joint = ";"
    return steps


def _commands(line: str) -> list[Command]:
    """Return a line's commands. What the grammar does not take as a whole is read line by line."""
    line = _PIPE_STATUS.sub(PIPE_STATUS, plain(line)).replace("$?", STATUS).replace(UNKNOWN, "${unknown}")
    with suppress(UnreadableError):
        return commands_in(line, "")
    commands = []
    for part in _outside_heredocs(line)[:_MOST_LINES]:
        with suppress(UnreadableError):
            commands += commands_in(part, "")
    return [*commands, Command([":"], "")]  # so that the exit status is taken for nobody's


def _outside_heredocs(text: str) -> list[str]:
    lines, end = [], ""
    for line in text.splitlines():
        if not end:
            lines.append(_HEREDOC.sub("", line))
            end = "".join(_HEREDOC.findall(line)[:1])
        elif line.strip() == end:
            end = ""
    return lines
