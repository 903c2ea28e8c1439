"""A wrong write fails at once, and stores nothing."""

import pytest

from tests.support.boards import create, edit, file_of


@pytest.mark.parametrize(
    ("write", "error", "cause"),
    [
        (lambda tx: tx.update(tx.task(1), reveiwer="ann"), TypeError, "no field 'reveiwer'"),
        (lambda tx: tx.update(tx.task(1), priority=9), ValueError, "priority"),
        (lambda tx: tx.update(tx.task(1), reviewer=None), ValueError, "reviewer"),
        (lambda tx: tx.update(tx.task(1), status="completed"), TypeError, "change_status"),
        (lambda tx: tx.write_status(tx.task(1), "done"), ValueError, "status"),
        (lambda tx: tx.emit("task.complete", "done"), TypeError, "task.completed"),
    ],
)
def test_a_wrong_field_value_or_event_type_is_refused(store, write, error, cause):
    task = create(store, "Work")
    with pytest.raises(error, match=cause), store.write("human") as tx:
        write(tx)
    assert store.read().task(1) == task


def test_a_key_that_another_tool_wrote_survives_an_update(client):
    client.add("Work")
    edit(client.store, 1, colour="red")
    client.update_task(task_id=1, priority=0)
    assert file_of(client.store, 1)["colour"] == "red"
