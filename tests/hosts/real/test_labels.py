"""What each host tells its model about a message, for each way in, and that the text arrives whole by all of them."""

import json

import pytest

from tests.hosts.real.copilot import CopilotWithItsExtension
from tests.hosts.real.labels import LABELS
from tests.hosts.real.model import Model
from tests.hosts.real.panes import in_pane
from tests.hosts.real.programs import Claude
from tests.hosts.real.scenarios import on, scenario
from tests.support.servers import eventually, flybridge
from tests.support.terminals import needs_tmux

pytestmark = [pytest.mark.real_host, needs_tmux]
ROOT = "role_root-go"
CODE = "return List<T>, and run make 2>&1 in Ann's tree"
LINES = [f"{number:04}行目を直してください。" for number in range(400)]  # over 14,000 bytes


def sending(host, text, then):
    """A turn of the model's, before which the person's message comes from a script."""

    def turn():
        flybridge(host.project, "send", ROOT, text)
        return then

    return turn


def entry_with(model, text):
    """The role and the JSON of the entry in which the model first saw the text."""
    request = json.loads(model.requests["ROOT"][model.heard("ROOT", text)[0]])
    conversation = request.get("messages") or request.get("input") or request.get("contents")
    entry = next(entry for entry in conversation if text in json.dumps(entry))
    return entry.get("role"), json.dumps(entry, ensure_ascii=False)


def receipts(client):
    sent = (client.board.message(event.data["message_id"]) for event in client.events("message.sent"))
    return [(one.state, one.channel, one.at_turn_end) for message in sent for one in message.receipts.values()]


@scenario("labels", CopilotWithItsExtension)
def test_each_way_through_a_hook_has_the_label_that_the_manual_gives(host, client):
    ways = {"call": "AFTER_A_CALL", "finish": "AT_THE_END", "wake": "WHILE_IDLE"}
    turns = [sending(host, ways["call"], host.shell("echo")), sending(host, ways["finish"], "done"), "done again"]
    model = Model({"ROOT": turns})
    with in_pane(host, model, *host.allowing_echo, *host.prompt_flags, "ROLE_ROOT go"):
        eventually(lambda: len(model.requests["ROOT"]) == 3 and client.board.agent(ROOT).presence == "idle", 90)
        said = flybridge(host.project, "send", ROOT, ways["wake"]).stdout
        assert "It could not go as your own message: it was not sent from a terminal." in said
        if "it is woken" in said:
            assert "does not count as your consent" in said
            eventually(lambda: model.heard("ROOT", ways["wake"]), 60)
            assert receipts(client)[2] == ("delivered", "hook", True)
        else:
            del ways["wake"]
    assert receipts(client)[:2] == [("delivered", "hook", False), ("delivered", "hook", True)]
    assert ways.keys() == LABELS[host.name].keys()
    for way, label in LABELS[host.name].items():
        role, entry = entry_with(model, ways[way])
        assert role == label.role and label.words in entry, entry


@scenario("whole")
@pytest.mark.parametrize("moment", ["call", "finish"])
def test_code_and_a_long_text_arrive_as_they_were_written(host, client, moment):
    echo = host.shell("echo")
    turns = [sending(host, CODE, echo), echo, sending(host, "".join(LINES), echo), echo, echo]
    if moment == "finish":
        turns = [sending(host, CODE, "done"), echo, sending(host, "".join(LINES), "done")]
    model = Model({"ROOT": turns})
    with in_pane(host, model, *host.allowing_echo, *host.prompt_flags, "ROLE_ROOT go"):
        eventually(lambda: [state for state, _, _ in receipts(client)] == ["delivered"] * 2, 90)
        eventually(lambda: model.heard("ROOT", LINES[-1]))
    assert CODE in model.requests["ROOT"][-1]
    cut = [line for line in LINES if line not in model.requests["ROOT"][-1]]
    assert len(cut) <= model.requests["ROOT"][-1].count("the rest follows") <= 1


@on(Claude)
def test_mail_for_which_claude_code_would_not_hold_the_turn_again_is_not_called_delivered(host, client):
    model = Model({"ROOT": [sending(host, f"MAIL_{number}_", "done") for number in range(9)]})
    host.run(model)
    assert [bool(model.heard("ROOT", f"MAIL_{number}_")) for number in range(9)] == [True] * 8 + [False]
    assert [state for state, _, _ in receipts(client)] == ["delivered"] * 8 + ["undeliverable"]
