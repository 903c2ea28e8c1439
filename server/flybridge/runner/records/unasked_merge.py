"""Merges a started agent's work without asking the person. Both a supervisor and `run --ready` merge through here."""

from flybridge.board.caller import Caller, Progress, no_progress
from flybridge.model.errors import ConflictError, PausedError
from flybridge.repo.checkout import branch_of
from flybridge.review.merge import merges
from flybridge.runner.records import merge_rule, refusals
from flybridge.store.store import Store


def merge(store: Store, task_id: int, into: str, progress: Progress = no_progress) -> merges.Merge:
    """Merge the task if the rule allows it. Raises PausedError if only a pause stands in the way.

    The rule is applied again after the merge's checks, since the person may pause or switch branch while they run.
    """
    refused = refusals.count_for_task(store, store.read().task(task_id))

    def insist() -> None:
        board, branch = store.read(), branch_of(str(store.folder.root))
        task = board.task(task_id)
        owner = board.find_agent(task.owner)
        objection = merge_rule.objection(task, owner, refused, into=into, branch=branch, all_paused=board.all_paused())
        if objection and objection.is_pause:
            raise PausedError(f"Not merged yet. {objection.cause}")
        if objection:
            raise ConflictError(f"Not merged. {objection.cause}")

    insist()
    return merges.merge(Caller.upkeep(store), task_id, progress=progress, before_landing=insist)
