"""Which tasks must still pass a gate (a check, a review or a merge), and keeping their dependents waiting."""

from flybridge.board.permissions import PermissionDeniedError
from flybridge.board.task_state import reviewers
from flybridge.model.agent import HUMAN
from flybridge.model.errors import InvalidError
from flybridge.model.task import Task
from flybridge.store.settings import read_settings
from flybridge.store.transaction import Transaction


def has_a_gate(tx: Transaction, task: Task) -> bool:
    """True if the task must pass a check, a review or a merge before it is done."""
    try:
        settings = read_settings(tx.folder.root)
    except InvalidError:
        return True  # broken settings must not read as "no checks, no review"
    has_checks = bool(task.checks) or any(check.required for check in settings.checks.values())
    is_judged = task.status == "in_review" or reviewers.needs_review(tx, settings, task)
    return not task.observed and (has_checks or is_judged or bool(task.branch))


def has_unjudged_work(tx: Transaction, task: Task) -> bool:
    """True if the task has dependents, and holds work that has begun and has not passed its gates."""
    is_begun = bool(task.started_at or task.snapshot_id)
    return is_begun and task.open and bool(task.blocks) and has_a_gate(tx, task)


def refuse_to_free_dependents(tx: Transaction, task: Task) -> None:
    """Raise if the actor is an agent that worked on the task, and that work has yet to pass its gates.

    The agent could otherwise bypass the gates, by cancelling the task or by removing it from others' dependencies.
    """
    if tx.actor != HUMAN and reviewers.worked_on(tx, tx.actor, task) and has_unjudged_work(tx, task):
        raise PermissionDeniedError(
            f"Other tasks wait for task #{task.id}, and your work on it has not passed its checks and review. "
            "Finish it, give it up with complete_task and the status failed, or ask the person with ask_human."
        )
