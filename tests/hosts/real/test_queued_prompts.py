"""The person sends a message in a real host while one of its calls is live. The call's lines stay the agent's."""

import time

import pytest

from tests.hosts.real.model import Model
from tests.hosts.real.programs import Claude
from tests.hosts.real.scenarios import scenario
from tests.hosts.real.test_waiting import say, start, until
from tests.support.servers import eventually
from tests.support.terminals import needs_tmux

pytestmark = [pytest.mark.real_host, needs_tmux]


@scenario("states")
def test_a_message_that_is_queued_behind_a_call_ends_nothing(host, client, project):
    go_on = project / "go_on"
    command = "touch began; until test -e go_on; do sleep 0.2; done; echo agent > own.py"

    def is_allowed(pane):  # a dialog may ignore a key that comes just after typing
        pane.press("Enter")
        time.sleep(2)
        return (project / "began").exists()

    def once_it_has_written():  # a host may move the command to the background, and go on with the turn
        eventually((project / "own.py").exists, 60)
        return "Done."

    with start(host, Model({"ROOT": [host.asking(command), once_it_has_written, "Done.", "Done."]})) as pane:
        pane.see("touch began", host.first_choice)
        queue = until(client, root="permission")
        time.sleep(1)
        if isinstance(host, Claude):  # the others' dialogs take all keys
            say(pane, "and be brief")
            eventually(lambda: "be brief" in client.board.agents()[0].asked, 30)
            assert until(client, root="permission") == queue
        eventually(lambda: is_allowed(pane), 60)
        say(pane, "and mind the tests")
        time.sleep(3)  # some hosts tell no hook of it yet
        go_on.touch()
        eventually((project / "own.py").exists, 60)
        until(client, root="answered")
    task = client.board.tasks(observed_too=True)[0]
    assert task.status == "completed"
    assert "own.py" in [file.path for file in task.changes.files]
