"""A real sub-agent's script wipes what its sibling and the person have not committed."""

import re

import pytest

from flybridge.store import error_log
from tests.hosts.real.model import Model
from tests.hosts.real.test_lines import Claude
from tests.support.crews import changed_lines
from tests.support.projects import commit_all, write
from tests.support.servers import eventually, flybridge

pytestmark = pytest.mark.real_host


@pytest.mark.parametrize("takes_the_board", [False, True])
def test_a_sub_agents_script_is_caught_and_its_wipe_restored(project, scratch_home, takes_the_board):
    host, prices, notes = Claude(project, scratch_home), project / "prices.py", project / "notes.txt"

    def run_the_script():
        eventually(lambda: len(model.requests["A"]) > len(edit), 120)
        if takes_the_board:
            flybridge(project, "doctor")  # a backup, for which a server takes up to a minute
        return host.shell("sh reset.sh")

    flybridge(project, "init", "--host", host.name)
    host.after_init()
    write(project, "prices.py", "apple = 1\npear = 2\n")
    write(project, "reset.sh", f"git checkout -- .\ngit clean -fd{'x' if takes_the_board else ''}\n")
    commit_all(project)
    write(project, "notes.txt", "Call the bank\n")
    edit = host.edit("apple = 1", "apple = 10")
    model = Model(
        {
            "ROOT": [[host.ask("A", "Apples"), host.ask("B", "Pears")], "Done."],
            "A": [*edit, host.finish("A")],
            "B": [run_the_script, host.finish("B")],
        }
    )
    host.run(model)
    assert (prices.read_text(encoding="utf-8"), notes.exists()) == ("apple = 1\npear = 2\n", False)
    if takes_the_board:
        assert not (project / ".flybridge/board.json").exists()
        flybridge(project, "restore")
    told = flybridge(project, "status").stdout
    assert "pears wiped" in told or takes_the_board  # the backup may be from before it had that name
    assert re.search(r" wiped 2 lines by apples and 1 line of earlier work, in 2 files, with step 1 \(Bash", told)
    flybridge(project, "restore")
    assert (prices.read_text(encoding="utf-8"), notes.exists()) == ("apple = 10\npear = 2\n", True)
    assert changed_lines(flybridge(project, "diff", "--agent", "apples").stdout) == ["-apple = 1", "+apple = 10"]
    assert error_log.since(str(project / ".flybridge"), 0) == []
