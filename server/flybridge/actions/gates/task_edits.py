"""Which parts of an edit to a task's file would get the task past its checks or its review, and holding those back."""

from collections.abc import Sequence

from pydantic_core import to_json

from flybridge.actions.evidence import reviewers
from flybridge.actions.mail import alerts
from flybridge.model.alert import Alert
from flybridge.model.errors import InvalidError
from flybridge.model.record import Document
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge.store.board import Board
from flybridge.store.settings import read_settings
from flybridge.store.transaction import Transaction

# What a check runs on, and what a reviewer or a merge goes by. No tool sets these.
_EVIDENCE = (
    *("verdicts", "check_results", "changes", "result", "reviewer", "past_owners"),
    *("snapshot_id", "machine", "worktree", "branch", "foundation"),
)


def lifting_a_gate(tx: Transaction, old: Task, new: Task, edited: Sequence[str]) -> list[str]:
    """Return those of the edited fields that cannot be taken as they are."""
    if not _has_a_gate(tx, old):
        return []
    is_doubted = old.outcome is not None and old.outcome.manual_review_needed
    stays_doubted = new.outcome is not None and new.outcome.manual_review_needed
    frees_dependents = new.status == "cancelled" and bool((old.started_at or old.snapshot_id) and old.blocks)
    lifts = dict.fromkeys(_EVIDENCE, True) | {
        "status": new.status in ("completed", "in_review") or frees_dependents,
        "checks": not set(old.checks) <= set(new.checks),
        "named_reviewer": bool(old.named_reviewer),
        "outcome": is_doubted and not stays_doubted,
        "workflow_id": old.workflow_id is not None and tx.workflow(old.workflow_id).mode == "collaboration",
    }
    return [name for name in edited if lifts.get(name)]


def _has_a_gate(tx: Transaction, task: Task) -> bool:
    try:
        settings = read_settings(tx.folder.root)
    except InvalidError:
        return True  # broken settings must not read as "no checks, no review"
    has_checks = bool(task.checks) or any(check.required for check in settings.checks.values())
    is_judged = task.status == "in_review" or reviewers.needs_review(tx, settings, task)
    return not task.observed and (has_checks or is_judged or bool(task.branch))


def hold(tx: Transaction, task: Task, wanted: Document, why: str = "") -> None:
    """Put these values into the queue, beside any that wait there already."""
    if earlier := held(tx, task):
        wanted = earlier.wanted | wanted
    present = task.model_dump(mode="json", include=set(wanted))
    differences = "; ".join(f"{name} from {_shown(present[name])} to {_shown(value)}" for name, value in wanted.items())
    text = (
        f"task_{task.id}.json was edited: {differences}. {why or 'That would lift a check or a review.'} "
        f"It waits until you confirm it, here or with `flybridge trust {task.id}`."
    )
    alerts.raise_alert(tx, "gate", _about(task), text, task_id=task.id, agent=task.owner or None, wanted=wanted)


def held(board: Board, task: Task) -> Alert | None:
    alert = board.last_alert("gate", _about(task))
    return alert if alert and alert.open else None


def _about(task: Task) -> str:
    return f"task {task.id}"


def _shown(value: object) -> str:
    return one_line(to_json(value).decode(), 300)
