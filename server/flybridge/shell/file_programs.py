"""What standard programs such as `rm`, `cp` and `tee` write, going by their arguments."""

import os
import re

from flybridge.edits import apply_patch
from flybridge.edits.rewrite import Rewrite, Write
from flybridge.shell import sed_scripts
from flybridge.shell.words import UNKNOWN, Command, has_option, is_glob, operands, plain


def writes_of(name: str, command: Command) -> list[Write] | None:
    """Return what the program writes, or None if it is not known here or its arguments are not understood."""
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
            return _written_by_tee(command)
        case "sed" | "gsed":
            return sed_scripts.writes_of(command)
        case "perl":
            return _edited_by_perl(command)
        case "patch" if "-p1" in arguments:
            return patched(command)
        case "apply_patch":
            patch = arguments[0] if arguments else command.input
            return _with_absolute_paths(command, apply_patch.writes_in(patch)) or None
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
    writes = []
    if moves:
        writes = deleted(command, sources)
    for word in sources:
        source = command.path_of(word)
        if is_glob(word):
            written = command.write_to(os.path.join(target, os.path.basename(word)))
            written.sources = [os.path.dirname(source)]
            writes.append(written)
        else:
            place = target
            if is_into_folder:
                place = os.path.join(target, os.path.basename(word.rstrip("/")))
            rewrites = None if UNKNOWN in source else [Rewrite("copy", source)]
            writes.append(command.write_to(place, rewrites, [source]))
    return writes


def patched(command: Command) -> list[Write] | None:
    """Return a write for each file of a unified diff in the command's heredoc, or None if it names no file."""
    paths = dict.fromkeys(re.findall(r"(?m)^(?:--- a|\+\+\+ b)/([^\t\n]+)", command.input))
    return [command.write_to(path) for path in paths] or None


def _written_by_tee(command: Command) -> list[Write]:
    arguments = command.words[1:]
    words = [word for word in operands(arguments) if not word.startswith("/dev/")]
    if command.input == UNKNOWN:
        return [command.write_to(word) for word in words]
    rewrite = Rewrite("whole", new=command.input)
    if has_option(arguments, "a", "--append"):
        rewrite = Rewrite("append", new=command.input)
    return [command.write_to(word, [rewrite]) for word in words]


def _edited_by_perl(command: Command) -> list[Write] | None:
    """Return the writes of `perl -i`, or None if the command does not edit in place."""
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
    if not before_script:
        words = words[1:]  # the first operand is the script's file
    return [command.write_to(word, rewrites) for word in words]


def _with_absolute_paths(command: Command, writes: list[Write]) -> list[Write]:
    """Return these writes with absolute paths."""
    for write in writes:
        write.path, write.sources = command.path_of(write.path), [command.path_of(one) for one in write.sources]
        for rewrite in write.rewrites or ():
            if rewrite.kind == "copy":
                rewrite.old = command.path_of(rewrite.old)
    return writes
