"""What the tools tell an agent of a redirect, a pause, a stop and their end."""

import pytest

from flybridge.actions.agents import steering
from flybridge.actions.mail import messages


@pytest.fixture
def api(client):
    client.register_agent(name="api")
    return client


def test_a_refusal_says_which_control_it_is(api):
    messages.send(api.person, "api", "Footer first", redirect=True)
    replies = [api.call("list_tasks")]
    for control in (steering.pause, steering.stop):
        control(api.person, "api")
        replies.append(api.call("list_tasks"))
    assert [reply["state"] for reply in replies] == ["redirected", "paused", "stopped"]
    assert {reply["code"] for reply in replies} == {"PAUSED"}
    assert "not paused" in replies[0]["message"]


@pytest.mark.parametrize("tool", ["list_tasks", "read_inbox"])
@pytest.mark.parametrize("control", [steering.pause, steering.stop])
def test_an_agent_that_heard_of_a_control_hears_once_of_its_end(api, control, tool):
    control(api.person, "api")
    api.call(tool)
    steering.resume(api.person, "api")
    assert f"lifted your {control.__name__}" in api.list_tasks().mail

    control(api.person, "api")
    steering.resume(api.person, "api")
    assert api.list_tasks().mail == ""


def test_a_new_pause_takes_back_the_unread_notice(api):
    steering.pause(api.person, "api")
    api.call("list_tasks")
    steering.resume(api.person, "api")
    steering.pause(api.person, "api")
    assert api.call("list_tasks").mail == ""
    steering.resume(api.person, "api")
    assert api.list_tasks().mail.count("lifted") == 1
