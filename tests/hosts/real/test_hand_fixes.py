"""The person says No or presses Esc in a real host, and then mends the file by hand. An undo leaves that alone."""

import time

import pytest

from tests.hosts.real.model import Model
from tests.hosts.real.programs import Claude, Codex
from tests.hosts.real.scenarios import scenario
from tests.hosts.real.test_waiting import say, start, until
from tests.support.crews import replace
from tests.support.projects import commit_all, write
from tests.support.servers import eventually, flybridge
from tests.support.terminals import needs_tmux

pytestmark = [pytest.mark.real_host, needs_tmux]


@scenario("states", only=[Claude, Codex])
@pytest.mark.parametrize("answer", ["No", "Esc", "Yes, then Esc"])
def test_an_undo_keeps_the_persons_own_fix(host, client, project, answer):
    prices = write(project, "prices.py", "TEA = 1\n")
    commit_all(project)
    turns = [host.asking("echo agent > own.py"), host.asking("touch began && sleep 60 && sed -i s/1/2/ prices.py")]
    with start(host, Model({"ROOT": [*turns, "Done.", "Done."]})) as pane:
        for command in ("echo agent", "sleep 60"):
            pane.see(command, host.first_choice)
            until(client, root="permission")
            time.sleep(1)
            if command == "echo agent":
                pane.press("Enter")
                eventually((project / "own.py").exists, 60)
        if answer == "Yes, then Esc":
            pane.press("Enter")
            eventually((project / "began").exists, 60)
        pane.press(*(["Up", "Enter"] if answer == "No" else ["Escape"]))
        until(client, root="interrupted")
        replace(prices, "1", "3  # mine")
        say(pane, "I did that myself")
        until(client, root="answered")
    [task] = client.board.tasks(observed_too=True)
    flybridge(project, "undo", task.id, "--yes", "--uncertain", "leave")
    assert (prices.read_text(encoding="utf-8"), (project / "own.py").exists()) == ("TEA = 3  # mine\n", False)
