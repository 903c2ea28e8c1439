"""Tools that remove tasks or hide the conversation log. Nothing that they remove is lost for good."""

from flybridge.board.tasks import journal, removal
from flybridge.model.errors import InvalidError
from flybridge.model.limits import Id
from flybridge.model.record import Document
from flybridge.tools.arguments import Arguments, OneTask
from flybridge.tools.tool import Call, tool


class Confirmed(Arguments):
    confirm: bool

    def require_confirmation(self) -> None:
        if not self.confirm:
            raise InvalidError("confirm: must be true. Nothing was cleared.")


@tool("destructive")
def clear_conversation_log(call: Call, given: Confirmed) -> Document:
    """Hide the conversation log so far from agents. The person keeps it."""
    given.require_confirmation()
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
    given.require_confirmation()
    cleared = removal.clear(call, given.workflow_id)
    if not cleared:
        return {"removed": 0, "backup": None}
    return {"removed": len(cleared.task_ids), "backup": cleared.backup}


TOOLS = (clear_conversation_log, delete_task, clear_all_tasks)
