"""What reaches the terminal around the dashboard: notifications, the title, and the way to an agent's pane."""

import json
import shlex
import sys

import pytest

from flybridge_tui.terminal import notices
from tests.bench.processes import Terminal
from tests.support.clients import Client
from tests.support.projects import write
from tests.support.servers import FLYBRIDGE, eventually
from tests.support.sessions import HOOK, Session
from tests.support.terminals import in_terminal, needs_tmux

NOTICE = "\x1b]9;Flybridge · shop: api asks\x07"
A_HOST = "import subprocess, sys\nsubprocess.run(sys.argv[1:3], input=sys.argv[3].encode())\ninput()\n"


@pytest.fixture
def client(project, monkeypatch):
    for name in ("TERM_PROGRAM", "VTE_VERSION", "KONSOLE_VERSION"):
        monkeypatch.delenv(name, raising=False)
    with Client(project) as client:
        client.register_agent(name="api")
        yield client


def written_until(terminal, text):
    written = bytearray()
    eventually(lambda: written.extend(terminal.read(0.1)) or text.encode() in written)
    return written.decode(errors="replace")


@pytest.mark.parametrize("wanted", [True, False])
def test_a_new_need_is_notified_and_counted_in_the_title(client, project, wanted):
    write(project, "flybridge.toml", "" if wanted else "[dashboard]\nnotify = false\ntitle = false\n")
    with Terminal([FLYBRIDGE], project) as terminal:
        written = written_until(terminal, "1 Tasks")
        terminal.press("\x1b[O")  # the focus leaves
        client.ask_human(agent="api", question="Is SECRET the key?")
        written += written_until(terminal, "1 needs you")
        terminal.press("q")
        written += terminal.read_to_the_end().decode(errors="replace")
    signs = (NOTICE, "\x1b]2;(1) shop · Flybridge\x07", "\x1b[23;0t")
    assert [sign in written for sign in signs] == [wanted] * 3


@needs_tmux
def test_the_notification_leaves_tmux_from_a_window_out_of_sight(client, project):
    with in_terminal(project) as inner:
        inner.tmux("new-window", "cat")
        socket = inner.tmux("display", "-p", "#{socket_path}").strip()
        with Terminal(["tmux", "-u", "-S", socket, "attach"], project) as outer:
            eventually(lambda: inner.tmux("list-clients"))
            client.ask_human(agent="api", question="Which port?")
            assert "Which port" not in written_until(outer, NOTICE)


@needs_tmux
def test_one_key_goes_to_the_agents_pane(client, project):
    write(project.parent, "claude", A_HOST)
    payload = json.dumps(Session("claude", project).payload("UserPromptSubmit", prompt="Tidy shop"))
    host = shlex.join([sys.executable, str(project.parent / "claude"), HOOK, "claude", payload])
    with in_terminal(project) as inner:
        pane = inner.tmux("new-window", "-dP", "-F", "#{pane_id}", f"exec {host}").strip()
        socket = inner.tmux("display", "-p", "#{socket_path}").strip()
        with Terminal(["tmux", "-u", "-S", socket, "attach"], project) as outer:
            inner.see("tidy-shop")
            inner.press("2", "g", "T")
            inner.see("api runs in", "a terminal that is not known")
            inner.press("G", "T")
            eventually(lambda: outer.drain(0.1) or inner.tmux("display", "-p", "#{pane_id}").strip() == pane)


@pytest.mark.parametrize("terminal", ["xterm-kitty", "foot", "xterm-256color"])
def test_a_name_cannot_end_the_notification(terminal):
    sequence = notices.sequence(terminal, "a\x07\x1b\\\x9c;\nb")
    assert sequence.removeprefix("\x1b").removesuffix("\x07").removesuffix("\x1b\\").isprintable()
