"""The programs that are known to change no file, and what the simplest of them print."""

import re

from flybridge.shell import sed_scripts
from flybridge.shell.words import UNKNOWN, Command, has_option, is_glob, operands

WAITING = ("sleep", "wait", "gh")
PRINTING_FILES = ("cat", "head", "tail", "grep", "rg", "sed", "awk", "sort", "uniq", "cut", "jq", "tac", "nl")
_ALWAYS = (
    *("cat", "head", "tail", "tac", "nl", "cut", "tr", "wc", "column", "paste", "comm", "cmp", "diff", "od", "strings"),
    *("grep", "egrep", "fgrep", "jq", "ls", "stat", "file", "du", "df", "readlink", "realpath", "basename", "dirname"),
    *("md5", "md5sum", "shasum", "sha1sum", "sha256sum", "echo", "printf", "seq", "date", "sleep", "wait", "ps"),
    *("pgrep", "pwd", "which", "type", "whoami", "id", "uname", "printenv", "env", "command", "nproc", "mkdir"),
    *("cd", "pushd", "popd", "set", "read", "test", "[", "true", "false", ":", "exit", "continue", "break"),
)
_GITHUB_READS = ("view", "list", "diff", "status", "checks")


def only_reads(name: str, arguments: list[str]) -> bool:
    """Return whether this program changes no file with these arguments."""
    match name:
        case "rg":
            return not has_option(arguments, "", "--pre", "--hostname-bin")
        case "sort" | "tree":
            return not has_option(arguments, "o", "--output", "--compress-program")
        case "uniq":  # a second file is its output
            return len(operands(arguments, ("-f", "-s"))) < 2
        case "xxd":  # likewise
            return len(operands(arguments, ("-l", "-s", "-f", "-c"))) < 2
        case "awk":
            program = "".join(operands(arguments, ("-F", "-v"))[:1])
            writes = UNKNOWN in program or re.search(r"(?s)system|getline|@|print.*[>|]", program)
            return not writes and not any(word.startswith(("-f", "-i", "-e", "-E", "--")) for word in arguments)
        case "sed":
            return sed_scripts.only_prints(arguments)
        case "gh":
            return arguments[:1] == ["api"] or "".join(arguments[1:2]) in _GITHUB_READS
        case _:
            return name in _ALWAYS


def output_of(command: Command) -> str:
    """Return what `echo`, `printf` or `cat` with a heredoc prints, and UNKNOWN for anything else."""
    if any(map(is_glob, command.words)):
        return UNKNOWN
    match command.words:
        case ["cat"]:
            return command.input
        case ["echo", *words] if not "".join(words[:1]).startswith("-"):
            return " ".join(words) + "\n"
        case ["printf", "%s\\n", *words]:
            return "".join(f"{word}\n" for word in words)
        case ["printf", text] if not re.search(r"%|\\[^nt]", text):
            return text.replace("\\n", "\n").replace("\\t", "\t")
        case _:
            return UNKNOWN
