"""What the tools tell an agent of a redirect, a pause, a stop and their end."""

import pytest

from flybridge.board import messages
from flybridge.board.agents import agent_controls


@pytest.fixture
def api(client):
    client.register_agent(name="api")
    return client


def test_a_refusal_says_which_control_it_is(api):
    messages.send(api.person, "api", "Footer first", redirect=True)
    replies = [api.call("list_tasks")]
    for control in (agent_controls.pause, agent_controls.stop):
        control(api.person, "api")
        replies.append(api.call("list_tasks"))
    assert [reply["state"] for reply in replies] == ["redirected", "paused", "stopped"]
    assert {reply["code"] for reply in replies} == {"PAUSED"}
    assert "not paused" in replies[0]["message"]


@pytest.mark.parametrize("tool", ["list_tasks", "read_inbox"])
@pytest.mark.parametrize("control", [agent_controls.pause, agent_controls.stop])
def test_an_agent_that_heard_of_a_control_hears_once_of_its_end(api, control, tool):
    control(api.person, "api")
    api.call(tool)
    agent_controls.resume(api.person, "api")
    assert f"lifted your {control.__name__}" in api.list_tasks().mail

    control(api.person, "api")
    agent_controls.resume(api.person, "api")
    assert api.list_tasks().mail == ""


def test_a_new_pause_takes_back_the_unread_notice(api):
    agent_controls.pause(api.person, "api")
    api.call("list_tasks")
    agent_controls.resume(api.person, "api")
    agent_controls.pause(api.person, "api")
    assert api.call("list_tasks").mail == ""
    agent_controls.resume(api.person, "api")
    assert api.list_tasks().mail.count("lifted") == 1
