"""The person's answer to an idle session, sent from their own terminal, reaches the model as their own message."""

import json
import shlex
import time
from contextlib import contextmanager

import pytest

from flybridge.board.agents import presence
from tests.hosts.real.copilot import Copilot, CopilotWithItsExtension
from tests.hosts.real.labels import LABELS
from tests.hosts.real.model import Model, Use
from tests.hosts.real.opencode import OpenCode
from tests.hosts.real.panes import say, sealed_shell
from tests.hosts.real.programs import Claude, Codex, Gemini
from tests.hosts.real.scenarios import on, scenario
from tests.support.projects import write
from tests.support.servers import eventually, flybridge
from tests.support.terminals import needs_tmux

pytestmark = [pytest.mark.real_host, needs_tmux]
ROOT = "role_root-go"
TYPED_INTO = (Claude, Gemini, Copilot)
UNKIND = (
    "/quit",
    "!touch ran_a_shell",
    "@notes.txt and @notes.txt",
    "notes.txt",
    "exit",
    "2",
    "Keep List<T> as it is\\",
    "On cart.py:3: why?\n\n@@ -1 +1 @@\n-\told = 1\n+\tnew = 2 \x1b[201~\x03\n" + "\n".join(["同じ行 " * 90] * 6),
)


class Person:
    """A tmux with the host in its first window, started from a shell, and the person's own shells in others."""

    def __init__(self, host, client, model, terminal):
        self.host, self.client, self.model, self.pane = host, client, model, terminal

    def start_host(self, *flags):
        words = [self.host.name, *self.host.interactive()[1:], *flags, *self.host.prompt_flags, "ROLE_ROOT go"]
        self.pane.type(shlex.join(words))
        self.wait_for_turn(1)

    def wait_for_turn(self, requests):
        def is_over():
            presence.refresh(self.client.store)
            agent = self.client.board.find_agent(ROOT)
            return len(self.model.requests["ROOT"]) >= requests and agent and agent.presence == "idle"

        eventually(is_over, 90)

    def send(self, text):
        """Return what `flybridge send` says in another window."""
        said = self.host.home / "said.txt"
        said.unlink(missing_ok=True)
        write(self.host.home, "text.txt", text)
        script = f'PATH=~/bin:$PATH; flybridge send {ROOT} -- "$(cat ~/text.txt)" > ~/saying 2>&1; mv ~/saying {said}'
        self.pane.tmux("new-window", "-d", "-c", str(self.host.project), "sh", "-c", script)
        eventually(said.exists, 90)
        return said.read_text(encoding="utf-8")

    def receipt(self):
        *_, message = self.client.events("message.sent")
        [receipt] = self.client.board.message(message.data["message_id"]).receipts.values()
        return receipt


@contextmanager
def at_a_terminal(host, client, turns, *flags):
    model = Model({"ROOT": turns})
    write(host.project, "notes.txt", "FILE_CONTENT\n")
    with sealed_shell(host, model) as terminal:
        person = Person(host, client, model, terminal)
        person.start_host(*flags)
        yield person


def last_user_text(request):
    """The first text in the request's last entry of the user's, without the time that Copilot CLI puts before it."""
    request = json.loads(request)
    conversation = request.get("messages") or request.get("input") or request.get("contents")
    *_, entry = (entry for entry in conversation if entry.get("role") == "user")
    content = entry.get("content") or entry["parts"]
    text = content if isinstance(content, str) else content[0]["text"]
    return text.rpartition("</current_datetime>")[2].strip()


def letters(text):
    return "".join(filter(str.isalnum, text.replace("\x1b", "")))


@scenario("waking", CopilotWithItsExtension)
def test_an_answer_is_the_users_own_message_and_stays_text(host, client):
    answers_arrive_as_text(host, client)


@on(Copilot)
def test_without_its_extension_copilot_gets_the_answer_through_its_pane(host, client):
    answers_arrive_as_text(host, client)


def answers_arrive_as_text(host, client):
    with at_a_terminal(host, client, ["Shall I go ahead?"]) as person:
        requests = person.model.requests["ROOT"]
        assert person.send("Yes, go ahead") == f"Message 1 went to {ROOT} as your own message.\n"
        person.wait_for_turn(2)
        assert last_user_text(requests[1]) == "Yes, go ahead"
        assert requests[1].count("Yes, go ahead") == 1
        for number, text in enumerate(UNKIND, 2):
            assert "went to" in person.send(text), person.pane.text
            person.wait_for_turn(number + 1)
            assert letters(last_user_text(requests[number])) == letters(text)
            assert (person.receipt().state, person.receipt().channel) == ("delivered", "prompt")
    assert len(requests) == len(UNKIND) + 2
    assert "FILE_CONTENT" not in requests[-1] and "tagged_files>\\n*" not in requests[-1]
    assert not (host.project / "ran_a_shell").exists()


@scenario("draft")
def test_a_half_typed_draft_is_neither_sent_nor_changed(host, client):
    with at_a_terminal(host, client, ["Shall I go ahead?"]) as person:
        time.sleep(1)
        person.pane.press("-l", "HALF_TYPED")
        person.pane.see("HALF_TYPED")
        person.pane.press("Home")  # so the cursor is where it is in an empty input
        said = person.send("Yes, go ahead")
        if type(host) in TYPED_INTO:
            assert "It could not go as your own message: its input holds a draft." in said
        if type(host) not in (Gemini, Copilot):
            person.wait_for_turn(2)
        assert "HALF_TYPED" in person.pane.text
        assert "aheadHALF" not in person.pane.text.replace(" ", "")
    assert not person.model.heard("ROOT", "HALF_TYPED")


@scenario("dialog", only=TYPED_INTO)
def test_a_dialog_that_opens_while_the_answer_is_typed_gets_no_enter(host, client, project):
    """The sender is frozen in mid-typing, while another hand sends the first lines and a permission prompt opens."""
    with at_a_terminal(host, client, ["Shall I go ahead?", host.asking("touch approved")]) as person:
        until_shown = "until tmux capture-pane -p -t :0 | grep -q '{}'; do sleep 0.02; done"
        signal = f"pkill -{{}} -f '{host.home}/bin/flybridge [s]end'"
        steps = [until_shown.format("FIRST_LINE"), signal.format("STOP"), "sleep 1", "tmux send-keys -t :0 Enter"]
        steps += [until_shown.format("touch approved"), "sleep 1", signal.format("CONT")]
        person.pane.tmux("new-window", "-d", "sh", "-c", "; ".join(steps))
        said = person.send("\n".join(["FIRST_LINE", *(f"1 y {number}" for number in range(150))]))
        assert "It could not go as your own message" in said
        person.pane.see("touch approved", host.first_choice)
        assert "went to" not in person.send("1")
        time.sleep(2)
        person.pane.see("touch approved", host.first_choice)
    assert not (project / "approved").exists()


@on(*TYPED_INTO)
def test_a_dialog_that_the_person_has_opened_gets_nothing(host, client):
    with at_a_terminal(host, client, ["Shall I go ahead?"]) as person:
        time.sleep(1)
        person.pane.press("-l", "/theme")
        time.sleep(1.5)
        person.pane.press("Enter")
        time.sleep(2)
        assert "It could not go as your own message" in person.send("2")
        assert "unsent" not in person.receipt().obstacle


@scenario("quit")
def test_a_shell_gets_nothing_once_the_host_has_quit_or_is_suspended(host, client, project):
    with at_a_terminal(host, client, ["Shall I go ahead?"]) as person:
        process = client.board.agent(ROOT).process
        group = f"-$(ps -o pgid= -p {(process.front or process).pid} | tr -d ' ')"
        if type(host) in TYPED_INTO:
            person.pane.tmux("run-shell", f"kill -s STOP -- {group}")
            assert "another program is in front" in person.send("touch by_the_shell\ntouch by_the_shell")
        person.pane.tmux("run-shell", f"kill -s KILL -- {group}")  # so no hook tells of it
        assert "went to" not in person.send("touch by_the_shell\ntouch by_the_shell")
        time.sleep(1)
        assert "by_the_shell" not in person.pane.text
    assert not (project / "by_the_shell").exists()


@on(Claude, Gemini, Copilot)
def test_nothing_is_typed_while_a_command_runs_in_the_background(host, client):
    in_background = {"claude": {"run_in_background": True}, "gemini": {"is_background": True}}
    call = host.shell("sleep 100")
    call = Use(call.name, call.arguments | in_background.get(host.name, {"mode": "async"}))
    flags = {"claude": ("--allowedTools", "Bash", "--"), "gemini": ("--yolo",), "copilot": ("--allow-tool=shell",)}
    with at_a_terminal(host, client, [call, "It runs."], *flags[host.name]) as person:
        assert "still runs in the background" in person.send("Yes, go ahead")


@on(Claude)
def test_an_agent_that_runs_send_does_not_speak_as_the_user(host, client):
    send = f"(sleep 3; script -qec '~/bin/flybridge send {ROOT} FORGED' ~/said.txt) > /dev/null 2>&1 &"
    with at_a_terminal(host, client, [host.shell(send), "Shall I go ahead?"], "--allowedTools", "Bash", "--") as person:
        person.wait_for_turn(3)
        assert person.receipt().obstacle == "it was sent from inside an agent's host"
        assert (person.receipt().channel, person.receipt().at_turn_end) == ("hook", True)
    assert LABELS["claude"]["wake"].words in person.model.requests["ROOT"][2]


@on(Codex)
def test_codex_takes_the_answer_after_an_interrupted_turn(host, client):
    with at_a_terminal(host, client, ["Shall I go ahead?", host.asking("touch a")]) as person:
        person.send("Yes, go ahead")
        person.pane.see("touch a", host.first_choice)
        time.sleep(1)
        person.pane.press("Escape")
        person.wait_for_turn(2)
        assert "went to" in person.send("The other way")
        person.wait_for_turn(3)
    assert last_user_text(person.model.requests["ROOT"][2]) == "The other way"


@on(Codex)
@pytest.mark.parametrize("flags", [(), ("--no-daemon",)])
def test_a_conversation_that_was_cleared_in_codex_is_not_set_to_work_unseen(host, client, flags):
    with at_a_terminal(host, client, ["Shall I go ahead?"], *flags) as person:
        time.sleep(1)
        say(person.pane, "/clear")
        eventually(lambda: "Shall I go ahead?" not in person.pane.text)
        time.sleep(2)
        assert "went to" not in person.send("Yes, go ahead")
        time.sleep(2)
    assert len(person.model.requests["ROOT"]) == 1


@on(Codex)
def test_codex_takes_the_answer_without_its_daemon(host, client):
    with at_a_terminal(host, client, ["Shall I go ahead?"], "--no-daemon") as person:
        assert "went to" in person.send("Yes, go ahead")
        person.wait_for_turn(2)
    assert last_user_text(person.model.requests["ROOT"][1]) == "Yes, go ahead"


def switch_agent(person, shown):
    person.pane.press("Tab")
    person.pane.see(f"{shown} · mock")


@on(OpenCode)
@pytest.mark.parametrize("way", ["as your own", "by hook", "from another session"])
def test_opencode_runs_a_message_as_the_agent_that_the_person_has_chosen_since(host, client, project, way):
    turns = ["Shall I go ahead?", host.put("in_plan.txt", "x"), "I may not.", host.put("in_build.txt", "x"), "Done."]
    with at_a_terminal(host, client, turns) as person:
        switch_agent(person, "Plan")
        if way == "from another session":
            say(person.pane, "/new")
            eventually(lambda: "Shall I go ahead?" not in person.pane.text)
            switch_agent(person, "Build")
        if way == "by hook":
            flybridge(project, "send", ROOT, "Yes, go ahead")
        else:
            assert "went to" in person.send("Yes, go ahead")
        person.wait_for_turn(3)
        assert not (project / "in_plan.txt").exists()
        if way != "from another session":
            switch_agent(person, "Build")
            assert "went to" in person.send("Now you may")
            person.wait_for_turn(5)
            assert (project / "in_build.txt").exists()


@on(OpenCode)
def test_opencode_is_not_woken_where_the_persons_choice_is_not_known(host, client, project):
    (project / ".opencode/tui.jsonc").unlink()
    with at_a_terminal(host, client, ["Shall I go ahead?", "I have read it."]) as person:
        assert "it cannot be woken" in person.send("Yes, go ahead")
        assert (person.receipt().state, len(person.model.requests["ROOT"])) == ("queued", 1)
        say(person.pane, "Any mail?")
        person.wait_for_turn(2)
    assert "Yes, go ahead" in person.model.requests["ROOT"][1]


@on(Claude)
def test_the_dashboard_sends_an_answer_as_the_users_own(host, client):
    with at_a_terminal(host, client, ["Shall I go ahead?"]) as person:
        person.pane.tmux("new-window", "-c", str(host.project), "sh", "-c", "PATH=~/bin:$PATH exec flybridge")
        person.pane.see("1 Tasks", ROOT)
        person.pane.tmux("send-keys", "-t", ":0", "-l", "x")
        person.pane.press("2", "m")
        person.pane.see("It cannot go as your own message now: its input holds a draft.")
        person.pane.tmux("send-keys", "-t", ":0", "BSpace")
        person.pane.see("is reached as your own message")
        person.pane.type("Yes, go ahead")
        person.pane.see(f"Sent to {ROOT} as your own message")
        person.wait_for_turn(2)
        person.pane.press("m")
        person.pane.see("delivered as your own")
    assert last_user_text(person.model.requests["ROOT"][1]) == "Yes, go ahead"
