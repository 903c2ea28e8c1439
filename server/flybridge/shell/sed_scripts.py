"""What a `sed` command does."""

import re

from flybridge.model.rewrite import Rewrite, Write
from flybridge.shell.words import UNKNOWN, Command, has_option, is_glob, plain

_ADDRESS = r"(?:\d+|\$|\+\d+|/(?:[^/\\]|\\.)*/)"
_SUBSTITUTION = r"s(?P<mark>[^\\\n\w])(?P<old>(?:(?!(?P=mark))[^\\]|\\.)*)(?P=mark)"
_SUBSTITUTION += r"(?P<new>(?:(?!(?P=mark))[^\\]|\\.)*)(?P=mark)(?P<flags>[gipI\d]*)"
_HARMLESS_STEP = rf"\s*(?P<address>{_ADDRESS}(?:,{_ADDRESS})?!?)?\s*(?:[pdq=]|{_SUBSTITUTION})\s*(?:;|\n|$)"


class _Invocation:
    def __init__(self, arguments: list[str]) -> None:
        self.backup_suffix: str | None = None  # None unless it edits in place
        self.is_extended = has_option(arguments, "Er", "--regexp-extended")
        scripts, others = [], []
        rest = list(arguments)
        while rest:
            word = rest.pop(0)
            if in_place := re.fullmatch(r"-[nErsuz]*i(.*)|--in-place=?(.*)", word):
                self.backup_suffix = in_place[1] or in_place[2] or ""
                if not self.backup_suffix and rest and re.fullmatch(r"(\.\w+)?", rest[0]):  # as on macOS
                    self.backup_suffix = rest.pop(0)
            elif re.fullmatch(r"-[nErsuz]*e|--expression", word) and rest:
                scripts.append(rest.pop(0))
            elif word in ("-f", "--file") and rest:
                rest.pop(0)
                scripts.append(UNKNOWN)
            elif not word.startswith("-"):
                others.append(word)
            elif not re.fullmatch(r"-[nErsuz]+|--|--quiet|--regexp-extended", word):
                scripts.append(UNKNOWN)
        self.script = plain("\n".join(scripts or others[:1]))
        self.files = others if scripts else others[1:]

    def steps(self) -> list[re.Match[str]] | None:
        """Return the script's steps, or None if one of them may write a file or run a command."""
        steps, place = [], 0
        while self.script[place:].strip():
            step = re.compile(_HARMLESS_STEP, re.DOTALL).match(self.script, place)
            if not step or UNKNOWN in step[0]:
                return None
            steps.append(step)
            place = step.end()
        return steps


def only_prints(arguments: list[str]) -> bool:
    invocation = _Invocation(arguments)
    return invocation.backup_suffix is None and invocation.steps() is not None


def writes_of(command: Command) -> list[Write] | None:
    """Return the files that it edits in place. None if it does not."""
    invocation = _Invocation(command.words[1:])
    if invocation.backup_suffix is None:
        return None
    writes = []
    for word in invocation.files:
        writes.append(command.write_to(word, _rewrites(invocation)))
        if invocation.backup_suffix and not is_glob(word):
            writes.append(command.write_to(word + invocation.backup_suffix, [Rewrite("copy", command.path_of(word))]))
    return writes


def _rewrites(invocation: _Invocation) -> list[Rewrite] | None:
    """Return the script as rewrites, if all that it does is to put plain text in place of plain text."""
    signs, escaped_signs = ("*[^$+?(){|", "<>") if invocation.is_extended else ("*[^$", "<>(){|+?")
    rewrites = []
    for step in invocation.steps() or ():
        if step["address"] or not step["old"] or step["flags"] not in ("", "g"):
            return None
        old = _as_text(step["old"], signs, escaped_signs.replace(step["mark"], ""))
        new = _as_text(step["new"], "&", "")
        if old is None or new is None:
            return None
        rewrites.append(Rewrite("every" if step["flags"] else "first_in_lines", old, new))
    return rewrites or None


def _as_text(written: str, signs: str, escaped_signs: str) -> str | None:
    """Return one side of a substitution as plain text. None if it has one of the signs that mean more than that."""
    text = ""
    for piece in re.findall(r"(?s)\\.|.", written):
        is_escaped, character = len(piece) == 2, piece[-1]
        if is_escaped and character in "nt":
            text += "\n" if character == "n" else "\t"
        elif (is_escaped and character.isalnum()) or character in (escaped_signs if is_escaped else signs):
            return None
        else:
            text += character
    return text
