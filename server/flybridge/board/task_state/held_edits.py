"""Which parts of an edit to a task's file would get the task past its checks or its review, and holding those back."""

from collections.abc import Sequence

from pydantic_core import to_json

from flybridge.board import alerts
from flybridge.board.task_state import gates
from flybridge.model.alert import Alert
from flybridge.model.record import Document
from flybridge.model.task import Task
from flybridge.model.wording import one_line, task_numbers
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction

# What a check runs on, and what a reviewer or a merge goes by. No tool sets these.
_EVIDENCE = (
    *("verdicts", "check_results", "changes", "result", "reviewer", "past_owners"),
    *("snapshot_id", "machine", "worktree", "branch", "foundation"),
)


def lifting_a_gate(tx: Transaction, old: Task, new: Task, edited: Sequence[str]) -> list[str]:
    """Return the edited fields whose new value would get work past a check, a review or a merge."""
    lifts = {}
    for name in ("dependencies", "blockedBy"):
        dropped = set(getattr(old, name)) - set(getattr(new, name))
        lifts[name] = any(gates.has_unjudged_work(tx, tx.task(needed)) for needed in dropped)
    if gates.has_a_gate(tx, old):
        is_doubted = old.outcome is not None and old.outcome.manual_review_needed
        stays_doubted = new.outcome is not None and new.outcome.manual_review_needed
        is_unjudged = gates.has_unjudged_work(tx, old)
        lifts |= dict.fromkeys(_EVIDENCE, True) | {
            "status": new.status in ("completed", "in_review") or (new.status == "cancelled" and is_unjudged),
            "blocks": is_unjudged and not set(old.blocks) <= set(new.blocks),
            "checks": not set(old.checks) <= set(new.checks),
            "named_reviewer": bool(old.named_reviewer),
            "outcome": is_doubted and not stays_doubted,
            "workflow_id": old.workflow_id is not None and tx.workflow(old.workflow_id).mode == "collaboration",
        }
    return [name for name in edited if lifts.get(name)]


def hold(tx: Transaction, task: Task, wanted: Document, why: str = "") -> None:
    """Ask the person to confirm these edited values of a task, together with any that already wait for confirmation."""
    if earlier := held(tx, task):
        wanted = earlier.wanted | wanted
    present = task.model_dump(mode="json", include=set(wanted))
    differences = "; ".join(f"{name} from {_shown(present[name])} to {_shown(value)}" for name, value in wanted.items())
    effect = "lets that through"
    if wanted.get("status") == "completed":
        effect = f"completes #{task.id} even so"
        if task.blocks:
            effect += f", and frees {task_numbers(task.blocks)}"
    text = (
        f"task_{task.id}.json was edited: {differences}. {why or 'That would get work past a check or a review.'} "
        f"Confirming {effect}. On the command line that is `flybridge trust {task.id}`."
    )
    alerts.raise_alert(tx, "gate", _about(task), text, task_id=task.id, agent=task.owner or None, wanted=wanted)


def held(board: Board, task: Task) -> Alert | None:
    """Return the open alert with the task's edits that wait for the person's confirmation, if there is one."""
    alert = board.last_alert("gate", _about(task))
    if alert and alert.open:
        return alert
    return None


def _about(task: Task) -> str:
    return f"task {task.id}"


def _shown(value: object) -> str:
    return one_line(to_json(value).decode(), 300)
