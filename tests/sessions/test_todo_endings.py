"""What becomes of a host's to-do list when nobody is at it."""

from flybridge.board.agents import presence
from tests.support.prompt_servers import Running


def test_no_item_runs_after_the_turn_and_none_is_open_after_a_host_that_exits_in_silence(client, project):
    def statuses():
        return [task.status for task in client.board.tasks(observed_too=True)]

    session = Running("codex", project)
    with session.process:
        session.prompt()
        plan = [{"step": "boil", "status": "in_progress"}, {"step": "pour", "status": "pending"}]
        session.call(None, "update_plan", plan=plan)
        session.fire("Stop", last_assistant_message="Shall I?")
        assert statuses() == ["completed", "pending", "pending"]
    presence.refresh(client.store)
    assert statuses() == ["completed", "cancelled", "cancelled"]
