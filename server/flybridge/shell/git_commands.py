"""What a git command does to the working tree."""

import os
import re

from flybridge.edits.rewrite import Write
from flybridge.shell import file_programs
from flybridge.shell.words import Command, has_option, is_glob, operands

_READS = (
    *("status", "log", "diff", "show", "blame", "grep", "shortlog", "describe", "reflog", "cherry", "range-diff"),
    *("ls-files", "ls-tree", "ls-remote", "cat-file", "rev-parse", "rev-list", "merge-base", "diff-tree", "name-rev"),
    *("for-each-ref", "show-ref", "check-ignore", "check-attr", "count-objects", "branch", "remote", "version"),
)
_BRINGS = ("merge", "rebase", "pull", "cherry-pick", "revert", "am", "switch", "stash")
_NEW_BRANCH = ("-b", "-B", "--orphan")


def verb_of(command: Command) -> tuple[str, Command]:
    """Split a git command into its subcommand, such as `status`, and a Command with the arguments after that.

    That Command runs in the folder that `-C` names.
    """
    rest = command.running(command.words[1:])
    while rest.words and rest.words[0] in ("-C", "-c", "--no-pager", "-P", "--no-optional-locks"):
        option = rest.words.pop(0)
        if option in ("-C", "-c") and rest.words:
            value = rest.words.pop(0)
            if option == "-C":
                rest.folder = rest.path_of(value)
    if not rest.words:
        return "", rest
    return rest.words.pop(0), rest


def only_reads(verb: str, arguments: list[str]) -> bool:
    """True if a git subcommand leaves the working tree, the index and HEAD's commit as they are."""
    if verb in ("checkout", "switch"):
        return len(arguments) == 2 and arguments[0] in ("-b", "-c")  # a new branch, at the same commit
    if verb in ("stash", "worktree"):
        return arguments[:1] in (["list"], ["show"])
    return verb in _READS and not has_option(arguments, "O", "--output", "--open-files-in-pager")


def brings_lines(verb: str, rest: Command) -> bool:
    """True if a git subcommand brings in lines from commits or a stash, which its caller did not write."""
    return verb in _BRINGS or (verb == "checkout" and not _checked_out_paths(rest))


def may_discard(verb: str, rest: Command) -> bool:
    """True if a git subcommand can take uncommitted lines out of a working tree or a stash."""
    arguments = rest.words
    match verb:
        case "checkout":
            words = operands(arguments, _NEW_BRANCH)
            return has_option(arguments, "f", "--force", "--") or len(words) > 1 or _names_a_file(rest, words)
        case "switch":
            return has_option(arguments, "f", "--force", "--discard-changes")
        case "restore":
            return not has_option(arguments, "S", "--staged") or has_option(arguments, "W", "--worktree")
        case "reset":
            return has_option(arguments, "", "--hard", "--merge")
        case "stash":
            return arguments[:1] not in (["pop"], ["apply"], ["branch"], ["create"], ["store"])
        case "clean":
            return not has_option(arguments, "n", "--dry-run")
        case "rm" | "checkout-index":
            return has_option(arguments, "f", "--force") and "--cached" not in arguments
        case "read-tree":
            return "--reset" in arguments and "-u" in arguments
        case "worktree":
            return arguments[:1] == ["remove"] and has_option(arguments, "f", "--force")
        case "merge" | "rebase" | "cherry-pick" | "revert":
            return has_option(arguments, "", "--abort", "--skip")
        case _:
            return False


def _names_a_file(rest: Command, words: list[str]) -> bool:
    """True if a word of `git checkout` looks like a path, and not like a branch. A deleted file does by its suffix."""
    if rest.fed_by and rest.fed_by.words[1:2] in (["diff"], ["ls-files"]):
        return True
    return any(re.search(r"^:|[*?]|\.[a-zA-Z]\w*$|/$", word) or os.path.lexists(rest.path_of(word)) for word in words)


def writes_of(verb: str, rest: Command) -> list[Write] | None:
    """Return the writes to the files that a git subcommand names, or None if it may change other files."""
    arguments = rest.words
    if verb in ("rm", "checkout", "restore") and any(map(_is_pathspec, operands(arguments))):
        return None
    match verb:
        case "rm" if "--cached" not in arguments:
            return file_programs.deleted(rest, operands(arguments))
        case "mv":
            return file_programs.copied(rest, operands(arguments), moves=True)
        case "checkout":
            return [rest.write_to(word) for word in _checked_out_paths(rest)]
        case "restore" if not has_option(arguments, "S", "--staged") or has_option(arguments, "W", "--worktree"):
            return [rest.write_to(word) for word in operands(arguments, ("-s", "--source"))]
        case "apply" if not has_option(arguments, "", "--cached", "--check", "--stat", "--directory"):
            return file_programs.patched(rest)
        case _:
            return None


def _is_pathspec(word: str) -> bool:
    """True if git itself, and not the shell, works out which files a word means, as for `'*.py'` and `:/`."""
    return word.startswith(":") or (not is_glob(word) and ("*" in word or "?" in word))


def _checked_out_paths(rest: Command) -> list[str]:
    """Return the arguments of `git checkout` that are paths, not branches."""
    if "--" in rest.words:
        return rest.words[rest.words.index("--") + 1 :]
    if has_option(rest.words, "", *_NEW_BRANCH):
        return []
    return [word for word in operands(rest.words) if is_glob(word) or os.path.lexists(rest.path_of(word))]
