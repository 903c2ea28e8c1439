"""Two real sub-agents change neighbouring lines of one file, which the person has changed too."""

import json

import pytest

from flybridge.store import error_log
from tests.hosts.real import undeclared
from tests.hosts.real.model import Model, Use
from tests.hosts.real.scenarios import scenario
from tests.support.crews import changed_lines, replace
from tests.support.projects import commit_all, git, write
from tests.support.servers import eventually, flybridge

pytestmark = pytest.mark.real_host


class Claude(undeclared.Claude):
    def command(self, prompt):
        return [
            word.replace("Bash,", "Bash,Edit,") if isinstance(word, str) else word for word in super().command(prompt)
        ]

    def edit(self, old, new):
        file = {"file_path": str(self.project / "prices.py")}
        return [Use("Read", file), Use("Edit", file | {"old_string": old, "new_string": new})]


class Codex(undeclared.Codex):
    def edit(self, old, new):
        patch = f"*** Begin Patch\n*** Update File: prices.py\n@@\n-{old}\n+{new}\n*** End Patch"
        return [self.shell(f"apply_patch <<'END'\n{patch}\nEND")]


class Gemini(undeclared.Gemini):
    ALLOWED = f"{undeclared.Gemini.ALLOWED},replace"

    def edit(self, old, new):
        return [
            Use("replace", {"file_path": "prices.py", "instruction": "Price", "old_string": old, "new_string": new})
        ]


class OpenCode(undeclared.OpenCode):
    def edit(self, old, new):
        file = {"filePath": str(self.project / "prices.py")}
        return [Use("read", file), Use("edit", file | {"oldString": old, "newString": new})]


@scenario("lines", Claude, Codex, Gemini, OpenCode, set_up=False)
def test_each_has_its_own_lines_to_commit_or_undo(program, project, scratch_home):
    host, prices = program(project, scratch_home), project / "prices.py"

    def sub_agents():
        agents = [json.loads(file.read_bytes()) for file in (project / ".flybridge/agents").glob("*.json")]
        return {agent["name"]: agent["state"] for agent in agents if agent.get("parent")}

    def piece():
        tasks = json.loads(flybridge(project, "list", "--json", "--observed").stdout)
        [only] = (task["piece"] for task in tasks if "piece" in task)
        return only

    def after_the_edit():
        """The host has gone back to the model, so no call of A's is open."""
        eventually(lambda: len(model.requests["A"]) > len(edit), 120)
        replace(prices, "plum = 3", "plum = 30")
        return host.shell("sed -i 's/pear = 2/pear = 20/' prices.py")

    flybridge(project, "init", "--host", host.name)
    host.after_init()
    write(project, "prices.py", "apple = 1\npear = 2\nplum = 3\n")
    commit_all(project)
    edit = host.edit("apple = 1", "apple = 10")
    model = Model(
        {
            "ROOT": [
                [host.ask("A", "Apples"), host.ask("B", "Pears")],
                lambda: eventually(lambda: list(sub_agents().values()) == ["ended"] * 2, 120) and "Done.",
            ],
            "A": [*edit, host.finish("A")],
            "B": [after_the_edit, host.finish("B")],
        }
    )
    host.run(model)
    assert error_log.since(str(project / ".flybridge"), 0) == []
    diffs = {name: flybridge(project, "diff", "--agent", name) for name in sub_agents()}
    by_lines = {tuple(changed_lines(diff.stdout)): name for name, diff in diffs.items()}
    apples, pears = by_lines["-apple = 1", "+apple = 10"], by_lines["-pear = 2", "+pear = 20"]
    assert [diff.stderr for diff in diffs.values()] == ["", ""]
    together = changed_lines(flybridge(project, "diff", 5001).stdout)
    assert together == ["-apple = 1", "-pear = 2", "+apple = 10", "+pear = 20"]

    flybridge(project, "commit", "--agent", pears)
    assert git(project, "show", "HEAD:prices.py") == "apple = 1\npear = 20\nplum = 3"
    assert piece()["fate"] == "partly_committed"
    flybridge(project, "undo", "--agent", apples, "--yes")
    assert prices.read_text(encoding="utf-8") == "apple = 1\npear = 20\nplum = 30\n"
    assert (piece()["fate"], piece()["added"]) == ("committed", 1)
