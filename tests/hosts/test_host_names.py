"""A host is one package: no code outside `flybridge/hosts` names a host, one of its tools or their arguments."""

import ast
import re
from pathlib import Path

import pytest

from flybridge.hosts import registry

ROOT = Path(__file__).parents[2]
HOSTS = "server/flybridge/hosts/"

# For each file or folder: the names that it may use, and why.
EXCEPTIONS = {
    "tui/flybridge_tui/demo/": (r".*", "The demo plays a host's part, so it writes that host's payloads."),
    "server/flybridge/shell/file_programs.py": ("apply_patch", "Agents also run it as a program, in shell commands."),
    "server/flybridge/edits/apply_patch.py": ("apply_patch", "It reads the patches of that program and of that tool."),
    "server/flybridge/sessions/costs/price_table.py": ("claude", "These are models' names, which any host may use."),
    "server/flybridge/sessions/test_runs/runners.py": ("vscode", "`vscode-test` is a test runner."),
}
# `HostHooks.effects` has the tools that do something known. These are the others, and the arguments of edits.
OTHER_NAMES = ("run_shell_command", "exec_command", "apply_patch", "old_string", "new_string", "notebook_path")
# These are ours too: an MCP tool, the classes of three tools' arguments, and a function that reads a file.
OUR_OWN_NAMES = ("send_message", "SendMessage", "TaskCreate", "TaskUpdate", "read_file")


def tool_names():
    """Return the hosts' tool names. Those that are one plain word, such as `read`, could mean anything."""
    every_hooks = filter(None, map(registry.hooks_of, registry.names()))
    names = {tool for hooks in every_hooks for tool in hooks.effects if re.search(r"_|[a-z][A-Z]", tool)}
    return names.union(OTHER_NAMES).difference(OUR_OWN_NAMES)


def host_pattern():
    """Return a pattern for any host's name. A cursor is also a place in a list, so only Cursor's quoted name counts."""
    names = [re.escape(word) for host in registry.hosts() if host.name != "cursor" for word in (host.name, host.title)]
    return re.compile(rf"(?i:{'|'.join(names)})|\.cursor/")


def names_in(source):
    """Return the line and the text of each host's name and tool name in strings, docstrings and identifiers."""
    hosts, tools = host_pattern(), re.compile(rf"\b(?:{'|'.join(tool_names())})\b")
    found = []
    for node in ast.walk(ast.parse(source)):
        for _, value in ast.iter_fields(node):
            if isinstance(value, str):
                found += [(node.lineno, name) for name in hosts.findall(value) + tools.findall(value)]
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            found += [(node.lineno, name) for name in re.findall(r"\bCursor\b|^(?:Bash|Write)$", node.value)]
    return found


@pytest.fixture(scope="module")
def names_outside_hosts():
    found = []
    for file in sorted([*ROOT.glob("server/**/*.py"), *ROOT.glob("tui/**/*.py")]):
        path = file.relative_to(ROOT).as_posix()
        if not path.startswith(HOSTS):
            found += [(path, line, name) for line, name in names_in(file.read_text(encoding="utf-8"))]
    return found


def is_excepted(path, name, place):
    return path.startswith(place) and re.fullmatch(EXCEPTIONS[place][0], name)


def test_no_host_is_named_outside_its_package(names_outside_hosts):
    assert [
        f"{path}:{line}: {name}"
        for path, line, name in names_outside_hosts
        if not any(is_excepted(path, name, place) for place in EXCEPTIONS)
    ] == []


@pytest.mark.parametrize("place", EXCEPTIONS)
def test_each_exception_is_still_needed(names_outside_hosts, place):
    assert any(is_excepted(path, name, place) for path, _, name in names_outside_hosts)


@pytest.mark.parametrize(
    "source",
    [
        'host == "codex"',
        "def is_claude(): ...",
        "from flybridge.hosts.gemini import HOST",
        "settings.opencode_path",
        'f"{count} agents of Cursor"',
        'tool in ("Bash",)',
        '"""Skip a NotebookEdit."""',
        'arguments["old_string"]',
    ],
)
def test_the_search_finds_a_name(source):
    assert names_in(source)
