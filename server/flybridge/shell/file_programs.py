"""The system's programs that change the files which they are given."""

import os
import re

from flybridge.edits import apply_patch
from flybridge.edits.rewrite import Rewrite, Write
from flybridge.shell import sed_scripts
from flybridge.shell.words import UNKNOWN, Command, has_option, is_glob, operands, plain


def writes_of(name: str, command: Command) -> list[Write] | None:
    """Return what the program writes. None if it is not one of these, or if its arguments are not understood."""
    arguments = command.words[1:]
    match name:
        case "rm" | "unlink":
            return deleted(command, operands(arguments))
        case "mv" | "cp" | "ln" if not has_option(arguments, "tS", "--target-directory", "--parents"):
            return copied(command, operands(arguments), moves=name == "mv")
        case "touch":
            words = operands(arguments, ("-d", "-t", "-r"))
            return [command.write_to(word, [Rewrite("append")]) for word in words]
        case "truncate":
            return [command.write_to(word) for word in operands(arguments, ("-s", "-r"))]
        case "chmod":
            words = [word for word in arguments if not re.fullmatch(r"-[Rfv]+", word)]
            return [command.write_to(word, []) for word in words[1:]]
        case "tee":
            kind = Rewrite("append" if has_option(arguments, "a", "--append") else "whole", new=command.input)
            words = [word for word in operands(arguments) if not word.startswith("/dev/")]
            return [command.write_to(word, None if command.input == UNKNOWN else [kind]) for word in words]
        case "sed" | "gsed":
            return sed_scripts.writes_of(command)
        case "perl":
            return _edited_by_perl(command)
        case "patch" if "-p1" in arguments:
            return patched(command)
        case "apply_patch":
            return _resolved(command, apply_patch.writes_in(arguments[0] if arguments else command.input)) or None
        case _:
            return None


def deleted(command: Command, words: list[str]) -> list[Write]:
    return [command.write_to(word, [Rewrite("delete")]) for word in words]


def copied(command: Command, words: list[str], *, moves: bool) -> list[Write] | None:
    """Return the writes of a copy or a move, whose last word is the target."""
    if len(words) < 2:
        return None
    *sources, target = words
    is_into_folder = len(sources) > 1 or target.endswith("/") or os.path.isdir(command.path_of(target))
    writes = deleted(command, sources) if moves else []
    for word in sources:
        source = command.path_of(word)
        if is_glob(word):
            written = command.write_to(os.path.join(target, os.path.basename(word)))
            written.sources = [os.path.dirname(source)]
            writes.append(written)
        else:
            place = os.path.join(target, os.path.basename(word.rstrip("/"))) if is_into_folder else target
            is_known = UNKNOWN not in source
            writes.append(command.write_to(place, [Rewrite("copy", source)] if is_known else None, [source]))
    return writes


def patched(command: Command) -> list[Write] | None:
    """Return the files of a unified diff that comes as a heredoc."""
    paths = dict.fromkeys(re.findall(r"(?m)^(?:--- a|\+\+\+ b)/([^\t\n]+)", command.input))
    return [command.write_to(path) for path in paths] or None


def _edited_by_perl(command: Command) -> list[Write] | None:
    options = [word for word in command.words[1:] if word.startswith("-")]
    if not any(re.match(r"-[0-9aplnw]*i", word) for word in options):
        return None
    before_script = [word for word in options if re.fullmatch(r"-[0-9aplnw]*[eE]", word)]
    words = operands(command.words[1:], before_script)
    rewrites = None
    if len(before_script) == 1 and any("p" in word.partition("i")[0] for word in options):
        script = "".join(command.words[command.words.index(before_script[0]) + 1 :][:1])
        is_whole_file = any(word.startswith("-0") for word in options)
        rewrites = sed_scripts.substitution_in_perl(plain(script), is_whole_file=is_whole_file)
    return [command.write_to(word, rewrites) for word in (words if before_script else words[1:])]


def _resolved(command: Command, writes: list[Write]) -> list[Write]:
    """Return these writes with absolute paths."""
    for write in writes:
        write.path, write.sources = command.path_of(write.path), [command.path_of(one) for one in write.sources]
        for rewrite in write.rewrites or ():
            if rewrite.kind == "copy":
                rewrite.old = command.path_of(rewrite.old)
    return writes
