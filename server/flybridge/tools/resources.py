"""The resources and prompts that every tool set has."""

import re

from flybridge.board.messages import board_for_agents
from flybridge.board.overview import overview
from flybridge.changes.diffs import task_diffs
from flybridge.model.errors import NotFoundError
from flybridge.model.wording import one_line
from flybridge.store.store import Store
from flybridge.tools.replies import compact, whole_task

BOARD = "flybridge://board"
TEMPLATES = {  # name: address, type, description
    "task": ("flybridge://task/{id}", "application/json", "One task, whole, with its decisions, issues and milestones"),
    "diff": ("flybridge://task/{id}/diff", "text/x-diff", "A task's own diff"),
}
PROMPTS = {
    "coordinator": "Split a request into tasks and lead a team through them",
    "worker": "Claim tasks and finish them",
    "verifier": "Review other agents' finished tasks",
}


def read(store: Store, uri: str) -> tuple[str, str]:
    """Return a resource's content and its MIME type."""
    board = board_for_agents(store)
    if uri == BOARD:
        return compact(overview(board).model_dump(exclude={"needs_you", "ready_to_review"})), "application/json"
    if not (match := re.fullmatch(r"flybridge://task/([^/]+)(/diff)?", uri)):
        raise NotFoundError(f"There is no resource {one_line(uri)}.")
    task = board.task(match[1])
    if not match[2]:
        return compact(whole_task(board, task)), "application/json"
    diff = task_diffs.diff_of(store, task)
    if diff.changes.unavailable:
        return f"The diff is unavailable: {diff.changes.unavailable}", "text/plain"
    return diff.patch, "text/x-diff"
