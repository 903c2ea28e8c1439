"""A board at an earlier commit."""

from flybridge.board import messages
from flybridge.store.replay import EarlierBoard


def test_an_earlier_board_has_the_records_of_its_time(client, clock):
    client.add("Tokens", "Untouched")
    client.register_agent(name="api")
    messages.send(client.person, "api", "hello")
    commit, time = client.board.head().number, clock.now
    clock.advance(minutes=1)
    client.execute_task(task_id=1, agent="api")
    client.add("Later", agent="api")

    present = client.board
    with present.held_still():
        earlier = EarlierBoard(client.store, present, commit)
        assert (earlier.time, earlier.unread("api"), present.unread("api")) == (time, 1, 0)
        assert earlier.task(2).subject == "Untouched"
        changed = earlier.tasks_changed_since()
        assert {key: task and task.status for key, task in changed.items()} == {1: "pending", 3: None}
