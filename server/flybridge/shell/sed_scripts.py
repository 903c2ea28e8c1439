"""What a `sed` command does to files, and what a Perl one-liner that is used like `sed` does."""

import re

from flybridge.edits.rewrite import Rewrite, Write
from flybridge.shell.words import UNKNOWN, Command, has_option, is_glob, plain

_ADDRESS = r"\d+|\$|\+\d+|/(?:[^/\\]|\\.)*/"
_SUBSTITUTION = r"s(?P<mark>[^\\\n\w])(?P<old>(?:(?!(?P=mark))[^\\]|\\.)*)(?P=mark)"
_SUBSTITUTION += r"(?P<new>(?:(?!(?P=mark))[^\\]|\\.)*)(?P=mark)(?P<flags>[gipI\d]*)"
_INSERTION = r"(?P<side>[ai])(?:\\\n?| *)(?P<text>(?:[^\n\\]|\\.)*)"
_HARMLESS_STEP = rf"\s*(?:(?P<first>{_ADDRESS})(?:,(?P<last>{_ADDRESS}))?(?P<inverted>!)?)?\s*"
_HARMLESS_STEP += rf"(?:(?P<letter>[pdq=])|{_SUBSTITUTION}|{_INSERTION})\s*(?:;|\n|$)"
_CONTROLS = {"n": "\n", "t": "\t"}
_CLASSES = {"space": r"\s", "blank": r" \t", "digit": "0-9", "alpha": "A-Za-z", "alnum": "A-Za-z0-9"}


class _Invocation:
    """The arguments of a `sed` command, split into its options, its script and its files."""

    def __init__(self, arguments: list[str]) -> None:
        self.backup_suffix: str | None = None  # None unless it edits in place
        self.is_quiet = has_option(arguments, "nz", "--quiet")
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
        self.files = others
        if not scripts:
            self.files = others[1:]  # the first operand is the script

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


def substitution_in_perl(script: str, *, is_whole_file: bool) -> list[Rewrite] | None:
    """Return the rewrite for a Perl script that is a single `s///`, or None for any other script.

    The pattern is used as it is, since Perl's syntax is nearly Python's.
    """
    step = re.fullmatch(_SUBSTITUTION.replace("[gipI\\d]", "[gims]") + r";?\s*", script, re.DOTALL)
    if not step or UNKNOWN in script:
        return None
    flags = step["flags"].replace("g", "")
    new = re.sub(r"(?<!\\)\$\{?(\d)\}?", r"\\\1", re.sub(r"(?<!\\)&", r"\\&", step["new"]))
    try:
        template = _template(new)
    except ValueError:
        return None
    pattern = step["old"]
    if flags:
        pattern = f"(?{flags}){pattern}"
    count = 0 if "g" in step["flags"] else 1
    if is_whole_file:
        return [Rewrite("pattern", pattern, template, count)]
    return [Rewrite("pattern_in_lines", pattern, template, count)]


def only_prints(arguments: list[str]) -> bool:
    """True if `sed` with these arguments writes no file and runs no command."""
    invocation = _Invocation(arguments)
    return invocation.backup_suffix is None and invocation.steps() is not None


def writes_of(command: Command) -> list[Write] | None:
    """Return the writes of `sed -i`, with its backup files, or None if the command does not edit in place."""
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
    """Return the script as rewrites, if it only substitutes, deletes and inserts in ways that can be followed."""
    steps = invocation.steps()
    if not steps or invocation.is_quiet:
        return None
    try:
        rewrites = [_rewrite(step, is_extended=invocation.is_extended) for step in steps]
    except ValueError:
        return None
    if all(rewrite.lines and all(isinstance(end, int) for end in rewrite.lines) for rewrite in rewrites):
        rewrites.sort(key=lambda rewrite: -int(rewrite.lines[0]))  # line numbers count in the file as it was
    return rewrites


def _rewrite(step: re.Match[str], *, is_extended: bool) -> Rewrite:
    """Return one step as a rewrite. Raises ValueError if it cannot be followed."""
    ends = [_address(end, is_extended=is_extended) for end in (step["first"], step["last"]) if end]
    if step["inverted"] or step["letter"] not in (None, "d") or step["flags"] not in (None, "", "g"):
        raise ValueError(step[0])
    if step["letter"]:
        return Rewrite("drop_lines", lines=ends)
    if step["side"]:
        text = re.sub(r"(?s)\\(.)", lambda escape: _CONTROLS.get(escape[1], escape[1]), step["text"])
        if step["side"] == "a":
            return Rewrite("after_lines", new=text, lines=ends)
        return Rewrite("before_lines", new=text, lines=ends)
    pattern = _pattern(step["old"], step["mark"], is_extended=is_extended)
    count = 0 if step["flags"] == "g" else 1
    return Rewrite("pattern_in_lines", pattern, _template(step["new"]), count, ends)


def _address(written: str, *, is_extended: bool) -> int | str:
    if written.startswith("/"):
        return _pattern(written[1:-1], "/", is_extended=is_extended)
    if written.startswith("+"):
        raise ValueError(written)
    if written == "$":
        return -1
    return int(written)


def _pattern(written: str, mark: str, *, is_extended: bool) -> str:
    """Translate a regular expression from sed's syntax to Python's.

    Raises ValueError if it is empty, or if Python might take very long to match it.
    """
    pattern = ""
    pieces = re.findall(r"(?s)\\.|\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|.", written)
    for place, piece in enumerate(pieces):
        is_escaped, sign = piece.startswith("\\"), piece[-1]
        if piece.startswith("[") and len(piece) > 1:
            pattern += re.sub(r"\[:(\w+):\]|\\(?!t)", lambda part: _CLASSES.get(part[1], r"\\"), piece)
        elif is_escaped and sign == mark:
            pattern += re.escape(sign)
        elif is_escaped and sign in "<>":
            pattern += r"\b"
        elif sign in "(){}|+?":
            is_operator = is_escaped != is_extended  # basic syntax escapes its operators, and extended its literals
            pattern += sign if is_operator else re.escape(sign)
        elif not is_extended and ((piece == "^" and place > 0) or (piece == "$" and place < len(pieces) - 1)):
            pattern += re.escape(piece)
        else:
            pattern += piece
    if not pattern or re.search(r"(?<!\\)\)[*+{]", pattern) or len(re.findall(r"(?<!\\)[*+]", pattern)) > 4:
        raise ValueError(written)
    return pattern


def _template(written: str) -> str:
    """Translate the replacement of an `s///` from sed's syntax to Python's.

    Raises ValueError for `\\U` and the like.
    """
    template = ""
    for piece in re.findall(r"(?s)\\.|.", written):
        is_escaped, sign = len(piece) == 2, piece[-1]
        if piece == "&":
            template += r"\g<0>"
        elif is_escaped and sign.isdigit():
            template += rf"\g<{sign}>"
        elif is_escaped and sign in _CONTROLS:
            template += _CONTROLS[sign]
        elif is_escaped and sign.isalpha():
            raise ValueError(written)
        else:
            template += sign.replace("\\", "\\\\")
    return template
