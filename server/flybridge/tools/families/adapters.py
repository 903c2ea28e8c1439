"""The four tools of programs written for `.tasks/` folders."""

from flybridge.board.tasks import task_edits
from flybridge.board.tasks.drafts import Owner, TaskDraft
from flybridge.claims import direct_updates
from flybridge.model.limits import Subject, Text
from flybridge.model.record import Document
from flybridge.model.task import Status
from flybridge.tools.arguments import Arguments, OneTask, TaskId
from flybridge.tools.families.read import ListTasks, list_tasks
from flybridge.tools.tool import Call, tool


class TaskCreate(Arguments):
    subject: Subject
    description: Text = ""


@tool("write")
def task_create(call: Call, given: TaskCreate) -> Document:
    """Create a task."""
    return task_edits.create(call, TaskDraft(name=given.subject, description=given.description)).file_document()


@tool("read", only_reads=True)
def task_get(call: Call, given: OneTask) -> Document:
    """Get a task."""
    return call.board.task(given.task_id).file_document()


@tool("read", only_reads=True)
def task_list(call: Call, given: ListTasks) -> Document:
    """List tasks, as list_tasks does."""
    return list_tasks.run(call, given)


class TaskUpdate(OneTask):
    status: Status | None = None
    owner: Owner | None = None
    addBlockedBy: tuple[TaskId, ...] = ()
    addBlocks: tuple[TaskId, ...] = ()
    removeBlockedBy: tuple[TaskId, ...] = ()


@tool("write", replaces=True, runs_checks=True)
def task_update(call: Call, given: TaskUpdate) -> Document:
    """Set a task's status, owner or edges. Completing it runs the checks and the review that it requires."""
    return direct_updates.update(
        call,
        given.task_id,
        given.status,
        given.owner,
        add_blocked_by=given.addBlockedBy,
        add_blocks=given.addBlocks,
        remove_blocked_by=given.removeBlockedBy,
    ).file_document()


TOOLS = (task_create, task_get, task_list, task_update)
