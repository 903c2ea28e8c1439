"""Tools that remove. All of it can be restored."""

from flybridge.board.tasks import journal, removal
from flybridge.model.errors import InvalidError
from flybridge.model.limits import Id
from flybridge.model.record import Document
from flybridge.tools.arguments import Arguments, OneTask
from flybridge.tools.tool import Call, tool


class Confirmed(Arguments):
    confirm: bool

    def insist(self) -> None:
        if not self.confirm:
            raise InvalidError("confirm: must be true. Nothing was cleared.")


@tool("destructive")
def clear_conversation_log(call: Call, given: Confirmed) -> Document:
    """Hide the conversation log so far from agents. The person keeps it."""
    given.insist()
    journal.clear_conversation_log(call)
    return {"cleared": True}


@tool("destructive")
def delete_task(call: Call, given: OneTask) -> Document:
    """Delete an unfinished task that nothing depends on, with its unfinished subtasks."""
    deleted = removal.delete(call, given.task_id)
    return {"deleted": deleted.task_ids, "backup": deleted.backup}


class ClearAllTasks(Confirmed):
    workflow_id: Id | None = None


@tool("destructive")
def clear_all_tasks(call: Call, given: ClearAllTasks) -> Document:
    """Remove the unfinished tasks of your workflow or, with none, those outside workflows."""
    given.insist()
    cleared = removal.clear(call, given.workflow_id)
    return {"removed": len(cleared.task_ids) if cleared else 0, "backup": cleared.backup if cleared else None}


TOOLS = (clear_conversation_log, delete_task, clear_all_tasks)
