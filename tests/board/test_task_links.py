"""Which task a message is about."""

import pytest

from flybridge.board import messages


@pytest.mark.parametrize(
    ("text", "task_id"),
    [("see #2, then #1", 2), ("#99 is like #1", 1), ("#3 is gone", None), ("PR#1, #1a2b3c, #" + "9" * 30, None)],
)
def test_the_persons_text_names_it(client, text, task_id):
    client.add("Tokens", "Deploy", "Deleted")
    client.delete_task(task_id=3)
    client.register_agent(name="api")
    assert messages.send(client.person, "api", text).task_id == task_id


def test_an_agents_text_does_not(client):
    client.add("Tokens")
    client.register_agent(name="api")
    client.send_message(to="human", text="see #1", agent="api")
    assert [message.task_id for message in client.board.inbox("human")] == [None]
