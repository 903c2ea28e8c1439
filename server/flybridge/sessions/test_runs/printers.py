"""The commands that cannot run tests, and those that print what was written earlier, such as an old log."""

import re

from flybridge.hosts import registry
from flybridge.sessions.test_runs.steps import Step
from flybridge.sessions.test_runs.wrappers import after_options
from flybridge.shell.words import operands

PREPARING = (  # these seldom fail, so a failure after them is not theirs
    *("cd", "pushd", "popd", "export", "unset", "set", "source", ".", "echo", "printf", "sleep", "mkdir", "rm"),
    *("touch", "true", ":", "pwd", "date", "cat", "cp", "mv", "chmod", "nvm", "ulimit", "clear", "sed"),
)
_PRINTING_FILES = ("cat", "head", "tail", "less", "more", "bat", "tac", "nl", "sort", "uniq", "cut", "Get-Content")
_SEARCHING_FILES = ("grep", "egrep", "fgrep", "rg", "ag", "sed", "awk", "jq", "Select-String")  # a pattern comes first
_WITH_VALUE = ("-A", "-B", "-C", "-m", "--max-count", "--glob", "-g")
_PRINTING_RECORDS = (
    *("gh", "glab", "curl", "wget", "journalctl", "tmux", "screen", "sqlite3", "psql", "diff", "unzip", "zcat"),
    "strings",
    *(host.program for host in registry.hosts()),  # another agent's report of its own tests
)
_GIT_WITH_HOOKS = ("commit", "push", "merge", "rebase", "bisect")
_GIT_PRINTING = ("show", "log", "diff", "grep", "blame", "cat-file", "notes")
_HARMLESS = (
    *("ls", "find", "fd", "wc", "tr", "tee", "which", "type", "test", "[", "false", "exit", "wait", "read", "ps"),
    *("kill", "pgrep", "pkill", "stat", "file", "du", "tree", "seq", "basename", "dirname", "column", "env", "git"),
)
_ONLY_LISTING = {"--collect-only", "--co", "--list", "--listTests", "--dry-run", "--no-run", "--help"}
_INTERPRETERS = ("python", "node", "ruby", "perl")
_STARTS_TESTS = re.compile(r"subprocess|child_process|pytest\.main|unittest\.(main|TextTestRunner)|minitest/autorun")


def files_printed(step: Step) -> list[str]:
    """Return the files whose text a command prints. A filter in a pipe has none."""
    if step.files:
        return []
    if step.name in _PRINTING_FILES:
        return [word for word in operands(step.words[1:], ("-d",)) if not word.lstrip("+").isdigit()]
    if step.name in _SEARCHING_FILES and step.joint != "|" and "-i" not in _sed_options(step):
        return operands(step.words[1:], _WITH_VALUE)[1:] or ["."]
    return []


def prints_records(step: Step) -> bool:
    """Return whether a command prints what is kept elsewhere: a CI job's log, a commit, a container's output."""
    if step.name == "git":
        return _git_verb(step) in _GIT_PRINTING and "--oneline" not in step.words and "--stat" not in step.words
    return step.name in _PRINTING_RECORDS or not {"log", "logs"}.isdisjoint(step.words[1:3])


def may_run_tests(step: Step) -> bool:
    """Return whether a command could start tests, as a script, a task or a commit's hook can."""
    if step.name == "git":
        return _git_verb(step) in _GIT_WITH_HOOKS
    if step.name in _INTERPRETERS and "".join(step.words[1:2]) in ("", "-", "-c", "-e", "-ne", "-pe"):
        return bool(_STARTS_TESTS.search(" ".join([*step.words, step.script])))
    if step.words[1:2] == ["test"] and "-c" in step.words and step.name == "go":  # it only compiles them
        return False
    if not _ONLY_LISTING.isdisjoint(step.words):
        return False
    known = (PREPARING, _HARMLESS, _PRINTING_FILES, _SEARCHING_FILES)
    return not any(step.name in names for names in known) and not prints_records(step)


def _git_verb(step: Step) -> str:
    return "".join(after_options(step.words[1:], ("-C", "-c"))[:1])


def _sed_options(step: Step) -> list[str]:
    return [word[:2] for word in step.words[1:]] if step.name == "sed" else []
