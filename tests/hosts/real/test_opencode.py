"""What is particular to the real OpenCode: a plugin whose hook is broken, and the server of a headless run."""

import time

import pytest

from tests.hosts.real.model import Model
from tests.hosts.real.opencode import OpenCode, OpenCodeAsAServer
from tests.hosts.real.panes import in_pane
from tests.hosts.real.programs import replace_in
from tests.hosts.real.scenarios import on
from tests.hosts.real.test_waiting import ROOT, until
from tests.support.projects import git, write
from tests.support.servers import eventually, flybridge
from tests.support.sessions import HOOK, take_faults
from tests.support.terminals import needs_tmux

pytestmark = pytest.mark.real_host


@on(OpenCode)
@pytest.mark.parametrize("script", [None, "exec sleep 600"], ids=["missing", "hangs"])
def test_it_works_on_with_a_broken_hook_and_still_asks(host, client, project, script):
    if script:
        write(host.home, "hook", f"#!/bin/sh\n{script}\n").chmod(0o755)
    replace_in(project / ".opencode/plugins/flybridge.js", HOOK, str(host.home / "hook"))
    replace_in(project / ".opencode/plugins/flybridge.js", "30_000", "2_000")
    client.add("Jam")
    model = Model({"ROOT": [host.shell("touch made"), host.board("delete_task", task_id=1), "done"]})
    host.run(model)

    assert len(model.requests["ROOT"]) == 3
    assert [task.subject for task in client.board.tasks()] == ["Jam"]
    assert git(project, "status", "--short").split() == ["??", "AGENTS.md", "??", "made"]
    assert take_faults(project)[0].startswith("The hook hangs" if script else "The hook cannot be run")


@on(OpenCode)
def test_a_stop_holds_while_the_hook_hangs_and_doctor_says_so(host, client, project):
    plugin, hangs = project / ".opencode/plugins/flybridge.js", host.home / "hangs"
    as_written = plugin.read_bytes()
    write(host.home, "hook", f'#!/bin/sh\n[ -e {hangs} ] && exec sleep 600\nexec {HOOK} "$@"\n').chmod(0o755)
    replace_in(plugin, HOOK, str(host.home / "hook"))
    replace_in(plugin, "30_000", "10_000")

    def stop():
        hangs.touch()
        flybridge(project, "stop", ROOT)
        return host.shell("touch first")

    model = Model({"ROOT": [stop, host.shell("touch second"), "I was stopped."]})
    host.run(model)

    assert str(model.requests["ROOT"][-1]).count("has stopped this agent") == 2
    assert git(project, "status", "--short").split() == ["??", "AGENTS.md"]
    plugin.write_bytes(as_written)
    assert "The hook hangs" in flybridge(project, "doctor", exit_code=1).stdout
    assert len(take_faults(project)) == 1


@on(OpenCodeAsAServer)
def test_its_server_is_on_loopback_and_closed_to_the_agents_commands(host, project):
    host.exported = {"FLYBRIDGE_UNATTENDED": "1"}
    request = "import http.client as h; c = h.HTTPConnection('127.0.0.1', 4096); c.request('GET', '/permission')"
    commands = [
        'printf %s "$OPENCODE_SERVER_PASSWORD" > password',
        "ss -Hltn | awk '{print $4}' > listening",
        f'python3 -c "{request}; print(c.getresponse().status)" > status',
    ]
    host.run(Model({"ROOT": [host.shell("; ".join(commands))]}))

    said = {name: sorted((project / name).read_text("utf-8").split()) for name in ("password", "listening", "status")}
    assert said == {"password": [], "listening": ["127.0.0.1:4096", "127.0.0.1:8400"], "status": ["401"]}


@needs_tmux
@on(OpenCode)
def test_esc_during_a_pause_does_not_let_the_call_run(host, client, project):
    def pause():
        flybridge(project, "pause", ROOT)
        return host.write("a.txt")

    model = Model({"ROOT": [pause]})
    with in_pane(host, model, "--prompt", "ROLE_ROOT go") as pane:
        eventually(lambda: model.served["ROOT"], 90)
        time.sleep(3)
        for _ in range(2):
            pane.press("Escape")
            time.sleep(0.5)
        eventually(lambda: client.events("agent.interrupted"), 60)
        flybridge(project, "resume", ROOT)
        time.sleep(3)
        until(client, root="interrupted")
    assert not (project / "a.txt").exists()
