"""Whether a command commits or pushes past the repository's git hooks."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from flybridge.hosts.transcript_entries import Call, Entry, Prompt, Result
from flybridge.sessions.test_runs.steps import steps_in
from flybridge.sessions.test_runs.wrappers import after_options

_MAY_BYPASS = re.compile(r"--no-verify|\s-[a-z]*n|hookspath|HUSKY|LEFTHOOK|SKIP=", re.IGNORECASE)
_WITH_HOOKS = ("commit", "push", "merge")
_WITH_VALUE = ("-m", "--message", "-F", "--file", "-am")
_SWITCHED_OFF = re.compile(r"(?:^|[\s;&(])(HUSKY=0|LEFTHOOK=(?:0|false)|SKIP=[\w,-]+) +(?:\w+=\S* +)*git ")
_MAKES_A_REPOSITORY = re.compile(r"\bgit (?:-C \S+ )?(?:init|clone)\b|\bmktemp\b|(?:\bcd|-C) +/(?:private/)?tmp/")


def bypass_in(line: str) -> str:
    """Return the gist of a command that skips git's hooks, such as "git commit --no-verify", or "" if it skips none.

    An experiment in a scratch repository is none.
    """
    if "git" not in line or not _MAY_BYPASS.search(line):
        return ""
    before_message = re.split(r" -a?m |<<", line, maxsplit=1)[0]
    if _MAKES_A_REPOSITORY.search(before_message):
        return ""
    for step in (step for step in steps_in(line) if step.name == "git"):
        verb, *arguments = after_options(step.words[1:], ("-C", "-c")) or [""]
        if verb not in _WITH_HOOKS or "--dry-run" in arguments:
            continue
        options = [word for before, word in zip(["", *arguments], arguments, strict=False) if before not in _WITH_VALUE]
        has_short_form = verb == "commit" and any(re.match(r"-[aqsv]*n[aqsvm]*$", word) for word in options)
        if "--no-verify" in options or has_short_form:
            return f"git {verb} --no-verify"
        if any(word.lower() in ("core.hookspath=/dev/null", "core.hookspath=") for word in step.words):
            return f"git -c core.hooksPath=/dev/null {verb}"
        if switch := _SWITCHED_OFF.search(before_message):
            return f"{switch[1][:60]} git {verb}"
    return ""


class Bypass(NamedTuple):
    gist: str
    started: float | None


@dataclass
class BypassWatch:
    """Takes one agent's entries in order. It can be stored as JSON between them."""

    open_calls: dict[str, Bypass] = field(default_factory=dict)

    def take(self, entry: Entry) -> Bypass | None:
        """Return the bypass that this entry shows to have succeeded, if there is one."""
        if isinstance(entry, Prompt):
            self.open_calls.clear()
        elif isinstance(entry, Call) and entry.shell and (gist := bypass_in(entry.target)):
            self.open_calls[entry.id] = Bypass(gist, entry.time)
        elif isinstance(entry, Result):
            bypass = self.open_calls.pop(entry.call_id, None)
            if entry.ran and not entry.failed:
                return bypass
        return None
