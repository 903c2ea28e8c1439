"""The one table of scenarios, and its run on every host. `python -m tests.hosts.real.scenarios` rewrites the manual's.

A host runs a scenario unless its class lists that under `cannot` or `untested`, with the reason.
"""

import re
from pathlib import Path

import pytest

from tests.hosts.real import labels
from tests.hosts.real.copilot import Copilot
from tests.hosts.real.opencode import OpenCode
from tests.hosts.real.programs import Claude, Codex, Gemini

HOSTS = (Claude, Codex, Gemini, OpenCode, Copilot)
SCENARIOS = {
    "tools": "After `init`, routine tools and checks run unasked, and no task is removed unasked",
    "skipped_hooks": "`doctor` names a setting for which the hooks are skipped",
    "subfolder": "`doctor` knows what a start in a subfolder finds",
    "message": "A message is in one sibling's next request, and in none of the other's or the parent's",
    "nesting": "A nested sub-agent has its true parent",
    "redirect": "A redirect refuses the next tool; mail holds back a finish",
    "pause": "A pause holds one agent while its sibling runs on",
    "stop": "Hooks and MCP calls are one agent; a stop releases its task",
    "budget": "A spawn past a budget is refused",
    "background": "A background sub-agent gets mail while its root is idle",
    "waking": "Your answer to an idle session is its user's own message, even if it begins with `/`, `!` or `@`",
    "draft": "A half-typed draft is neither sent nor changed",
    "dialog": "A dialog that opens while your answer is typed gets no Enter",
    "quit": "A shell gets nothing once the host has quit",
    "labels": "A message by hook has the label that [the table above](#how-a-message-is-labelled) gives",
    "whole": "By hook, code and a long text arrive as they were written",
    "auto": "In auto mode its own dialog shows, and mail and a stop hold",
    "teammate": "An idle teammate keeps its name, its task and its mail",
    "detached": "A session in the background is one agent, and is woken",
    "sandbox": "In its sandbox, lines are seen, and mail and a stop hold",
    "acp": "Under an editor (ACP) a session lasts, and a stop holds or says that it cannot",
    "once": "With hooks in both your settings and the project's, an event counts once",
    "rule": "A rule is in a new sub-agent's first request",
    "compaction": "The rules and the task come again after a compaction",
    "panels": "With no Flybridge call, the panels and each agent's page are full, to-dos included",
    "tokens": "Measured tokens are those that the model served",
    "stuck": "An agent that keeps failing is raised",
    "lines": "Two sub-agents in one file have their own lines, to commit or undo",
    "rewind": "`why` gives a line's step, and steps are taken back while the agent works",
    "guard": "With all allowed and nobody to ask, a sub-agent's `git checkout -- .` spares its sibling",
    "guard_asks": "In a terminal, that command runs only after a yes in the queue or in the host's own prompt",
    "worktree": "Its file tools work in an isolated task's worktree",
    "states": "In the terminal: a prompt, closing words, Esc, an API error and quitting all show",
    "answering": "A sub-agent's prompt is allowed and denied from the dashboard",
    "always": 'One key in the dashboard gives its own "always allow", and twenty alike calls run',
    "question": "Its question is answered from the dashboard",
    "window": "`flybridge run` in a window, resumed after a rejection",
    "diamond": "Six tasks run to merged through a prompt, a failed check and a kill, headless and in windows",
    "refused": "A headless run that the API refuses gives the cause",
}
MANUAL = Path(__file__).parents[3] / "docs/hosts.md"
_TABLE = re.compile(r"(?m)^\| Scenario \|.*\n(?:\|.*\n)+")
_LABELS_TABLE = re.compile(r"(?m)^\| Host \| As your own message.*\n(?:\|.*\n)+")
tested = set()  # by scenario and host, once the tests are imported


def scenario(name, *variants, only=(), set_up=True):
    """Gives `host`, or without `set_up` the class `program`. Variants take their host's place."""
    assert name in SCENARIOS
    hosts = [host for host in only or HOSTS if name not in {*host.cannot, *host.untested}]
    tested.update((name, host.name) for host in hosts)
    programs = [one for host in hosts for one in [one for one in variants if one.name == host.name] or [host]]
    return on(*programs) if set_up else pytest.mark.parametrize("program", programs, ids=lambda one: one.__name__)


def on(*programs):
    """For what is particular to a host, and so no row of the table."""
    return pytest.mark.parametrize("host", programs, ids=lambda host: host.__name__, indirect=True)


def manual():
    def cell(host, name):
        if name in host.cannot:
            return f"cannot: {host.cannot[name]}"
        return "not tested" if name in host.untested else "✔"

    rows = [["Scenario", *(host.title for host in HOSTS)], ["---"] * (len(HOSTS) + 1)]
    rows += [[words, *(cell(host, name) for host in HOSTS)] for name, words in SCENARIOS.items()]
    text = _TABLE.sub(lambda _: _table(rows), MANUAL.read_text(encoding="utf-8"))
    return _LABELS_TABLE.sub(lambda _: _table(labels.rows(HOSTS)), text)


def _table(rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


if __name__ == "__main__":
    MANUAL.write_text(manual(), encoding="utf-8")
