"""A real agent's steps have numbers, lead from a line to its prompt, and are taken back while it works."""

import json

import pytest

from flybridge.store import error_log
from tests.hosts.real import programs
from tests.hosts.real.model import Model, Use
from tests.hosts.real.scenarios import scenario
from tests.hosts.real.test_lines import Claude, Codex, Gemini, OpenCode
from tests.support.crews import replace
from tests.support.projects import commit_all, write
from tests.support.servers import flybridge

pytestmark = pytest.mark.real_host
ROOT = "role_root-go"  # its name, from its prompt


class CodexWithItsOwnModel(programs.CodexWithItsOwnModel):
    def edit(self, old, new):
        patch = f"*** Begin Patch\n*** Update File: prices.py\n@@\n-{old}\n+{new}\n*** End Patch"
        return [Use("exec", f"text(await tools.apply_patch({json.dumps(patch)}))")]


@scenario("rewind", Claude, Codex, CodexWithItsOwnModel, Gemini, OpenCode, set_up=False)
def test_a_line_leads_to_its_step_and_steps_are_taken_back(program, project, scratch_home):
    host, prices, seen = program(project, scratch_home), project / "prices.py", {}

    def why(line):
        return json.loads(flybridge(project, "why", f"prices.py:{line}", "--json").stdout)

    def calls():
        return json.loads(flybridge(project, "agents", ROOT, "--json").stdout)["calls"]

    def the_person_rewinds():
        replace(prices, "plum = 3", "plum = 30")
        seen.update(answers=[why(line) for line in range(1, 6)], calls=calls())
        flybridge(project, "undo", "--agent", ROOT, "--from", len(edit) + 3, "--yes")
        seen["prices"] = prices.read_text(encoding="utf-8")
        return host.shell("echo on")

    flybridge(project, "init", "--host", host.name)
    host.after_init()
    write(project, "prices.py", "apple = 1\npear = 2\nplum = 3\n")
    commit_all(project)
    edit, append = host.edit("apple = 1", "apple = 10"), host.shell("sed -i '$a kiwi = 4' prices.py")
    pears = host.shell("sed -i 's/pear = 2/pear = 20/' prices.py")
    model = Model({"ROOT": [host.shell("ls"), *edit, append, pears, append, the_person_rewinds, "Done."]})
    host.run(model)
    assert error_log.since(str(project / ".flybridge"), 0) == []

    apples = 1 + len(edit)
    steps = [(answer["agent"], answer["step"]) for answer in seen["answers"]]
    assert steps == [(ROOT, apples), (ROOT, apples + 2), ("you", None), (ROOT, apples + 1), (ROOT, apples + 3)]
    assert "ROLE_ROOT go" in seen["answers"][0]["asked"]
    numbered = [(call["step"], call["target"]) for call in calls()]
    assert [step for step, _ in numbered] == list(range(1, apples + 5))
    assert numbered[:-1] == [(call["step"], call["target"]) for call in seen["calls"]]
    assert "pear = 20" in numbered[apples + 1][1]
    assert seen["prices"] == "apple = 10\npear = 2\nplum = 30\nkiwi = 4\n"
    assert model.heard("ROOT", f"took back the changes of your step {apples + 2}")

    flybridge(project, "redo", "--agent", ROOT, "--yes")
    flybridge(project, "undo", "--agent", ROOT, "--step", apples, "--yes")
    assert prices.read_text(encoding="utf-8") == "apple = 1\npear = 20\nplum = 30\nkiwi = 4\nkiwi = 4\n"
