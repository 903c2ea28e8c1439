"""The person's confirmation of a held edit to the settings or to a task's file."""

from flybridge.board.caller import Caller
from flybridge.board.task_state import hand_edits
from flybridge.changes.diffs import task_diffs
from flybridge.model.alert import Alert
from flybridge.model.errors import ConflictError
from flybridge.review import settings_trust
from flybridge.store.transaction import Transaction


def confirm(person: Caller, shown: Alert) -> None:
    """Apply the held edit that the person was shown, and nothing that was added to its alert since."""
    store = person.store
    if shown.task_id is None:
        settings_trust.confirm(store, shown)
        return
    task, wanted = store.read().task(shown.task_id), dict(shown.wanted)
    if wanted.get("status") in ("completed", "in_review") and task.snapshot_id and not task.finished_at:
        diff = task_diffs.so_far(store, task, keep=True)
        task_diffs.save(store, task, diff)
        wanted.setdefault("changes", diff.changes)

    def decide(tx: Transaction) -> None:
        latest = tx.get(Alert, shown.id)
        if not (latest and latest.open and latest.wanted == shown.wanted):
            raise ConflictError(f"Task #{task.id} or its file has changed meanwhile. Look at it again.")
        tx.update(latest, open=False)
        old = tx.task(task.id)
        hand_edits.apply(tx, old, old.changed(**wanted), sorted(wanted))
        if wanted.get("status") == "completed":
            summary = "completed by the person, without its checks and its review"
            freed = [waiter for waiter in old.blocks if tx.task(waiter).ready]
            tx.emit("task.completed", summary, old, owner=old.owner, result=old.result or "success", unblocked=freed)

    person.commit(decide)
