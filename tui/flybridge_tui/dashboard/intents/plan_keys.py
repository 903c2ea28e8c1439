"""Keys that change the plan: adding, editing, restoring and importing tasks."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from flybridge.board.caller import Caller
from flybridge.board.tasks import form_actions, removal, task_edits
from flybridge.board.tasks.drafts import TaskEdit
from flybridge.board.tasks.form import PRIORITIES, Form, Revision
from flybridge.model.card import Card
from flybridge.model.errors import ConflictError, InvalidError, NotFoundError
from flybridge.model.limits import TEXT_BYTES
from flybridge.model.task import Task
from flybridge.model.wording import task_numbers
from flybridge.review.merge import merges
from flybridge_tui.dashboard.controller import BaseController, Controller
from flybridge_tui.dashboard.drawing.glyphs import clock
from flybridge_tui.dashboard.screens.picker import Choice
from flybridge_tui.dashboard.state.view import Selection, TaskFilter

_Edit = Callable[[Controller, Card], Awaitable[None]]


async def add_task(controller: Controller) -> None:
    workflow = controller.picture.workflow
    if workflow and workflow.result:  # it has ended
        workflow = None

    def add(person: Caller, revision: Revision) -> Task:
        workflow_id = None
        if workflow and revision.wanted.parent_task_id is None:  # a subtask joins its parent's workflow
            workflow_id = workflow.id
        return form_actions.add(person, revision.wanted, workflow_id)

    title = f"New task in {workflow.name}" if workflow else "New task"
    if task := await _fill_in(controller, title, None, Form(), add):
        _select(controller, task)
        controller.say(f"Added #{task.id}.")


def _select(controller: Controller, task: Task) -> None:
    """Put the cursor on a new task, so that the next key acts on it."""
    screen = controller.screen
    screen.select_when_shown(Selection(task.id, task.owner or None))
    if task.id not in controller.picture.task_tree.rows:
        controller.look(tasks=TaskFilter(), folded=frozenset())
    if screen.current is not screen.tasks:
        screen.go_to(screen.tasks)
    screen.show(controller.picture)


async def _edit_fields(controller: Controller, card: Card) -> None:
    def save(person: Caller, revision: Revision) -> Task:
        return form_actions.save(person, card.id, revision)

    # This one look-up stays on the UI thread, so that the form is open before the next key is read.
    present = form_actions.filled_in(controller.store.read(), card.id)
    if task := await _fill_in(controller, f"Edit #{card.id}", card.id, present, save):
        controller.say(f"Saved #{task.id}.")


async def _fill_in(
    controller: Controller, title: str, task_id: int | None, present: Form, save: Callable[[Caller, Revision], Task]
) -> Task | None:
    """Open the task form, and return the task that was saved.

    Return None if the person closes the form instead. Their changes are then kept for the next time that it opens.
    """
    from flybridge_tui.dashboard.screens.form.task_form import TaskForm

    form = TaskForm(
        title,
        task_id,
        present,
        controller.form_drafts.get(task_id),
        controller.picture,
        controller.store.settings().checks,
        lambda revision: controller.perform(lambda person: save(person, revision)),
    )
    task = await controller.open(form)
    controller.form_drafts.pop(task_id, None)
    if task is None and form.revision.changes:
        controller.form_drafts[task_id] = form.revision
        key_name = "add_task" if task_id is None else "edit_task"
        controller.say(f"Not saved. {controller.keymap.label(key_name)} brings your draft back, until you quit.")
    return task


async def edit_task(controller: Controller) -> None:
    """Open the menu of changes that can be made to the selected task, and make the chosen one."""
    card = controller.declared(controller.card(), "cannot be changed here")
    if card.status == "completed":
        raise ConflictError(
            f"#{card.id} is completed, and cannot be changed. {controller.keymap.label('reopen')} reopens it."
        )
    if choice := await controller.pick(f"#{card.id} {card.subject}", _edit_choices(controller, card)):
        await choice.value(controller, card)


def _edit_choices(controller: Controller, card: Card) -> list[Choice[_Edit]]:
    """Return the edit menu's entries that apply to the task as it stands."""
    choices: list[Choice[_Edit]] = []
    if card.status != "cancelled":
        note = "text, dependencies, parent, checks…"
        if card.id in controller.form_drafts:
            note = "your unsaved draft"
        choices.append(Choice(_edit_fields, "Edit", note))
    choices.append(Choice(_reprioritise, "Priority", f"now {card.priority}, {PRIORITIES[card.priority]}"))
    choices.append(Choice(_reassign, "Assign", f"now {card.owner or 'nobody'}"))
    if card.status != "pending":
        label = "Restore" if card.status in ("cancelled", "failed") else "Release"
        choices.append(Choice(release, label, "pending again, for any agent"))
    if card.status != "blocked":
        choices.append(Choice(_hold, "Hold", "nobody takes it until you release it"))
    if card.status != "cancelled":
        choices.append(Choice(_cancel, "Cancel", "what waits for it goes on"))
    if _has_worktree(controller, card):
        choices.append(Choice(_discard, "Discard its worktree", "kept on a branch"))
    return choices


def _has_worktree(controller: Controller, card: Card) -> bool:
    task = controller.picture.task
    return task is not None and task.id == card.id and bool(task.branch)


async def _update(controller: BaseController, card: Card, edit: TaskEdit, done: str) -> None:
    await controller.perform(lambda person: task_edits.update(person, card.id, edit))
    controller.say(f"#{card.id} {done}.")


async def _reprioritise(controller: Controller, card: Card) -> None:
    choices = [Choice(number, f"{number} {words}") for number, words in enumerate(PRIORITIES)]
    if choice := await controller.pick(f"Priority of #{card.id}", choices):
        await _update(controller, card, TaskEdit(priority=choice.value), f"has priority {choice.value}")


async def _reassign(controller: Controller, card: Card) -> None:
    agents = []
    for node in controller.picture.agent_tree.live:
        note = f"has #{node.task}" if node.task else "free"
        agents.append(Choice(node.agent.name, node.agent.name, note))
    if choice := await controller.pick(f"Assign #{card.id} to", [*agents, Choice("", "nobody")]):
        await _update(controller, card, TaskEdit(owner=choice.value), f"is assigned to {choice.label}")


async def release(controller: BaseController, card: Card) -> None:
    """Make the task pending again, so that any agent can take it."""
    await _update(controller, card, TaskEdit(status="pending"), "is pending")


async def _hold(controller: Controller, card: Card) -> None:
    def hold(person: Caller, reason: str) -> None:
        task_edits.update(person, card.id, TaskEdit(status="blocked", reason=_within_size_limit(reason)))

    if await controller.ask(f"Hold #{card.id}", "hold", hold, advice="Say what it waits for"):
        controller.say(f"#{card.id} is held.")


async def _cancel(controller: Controller, card: Card) -> None:
    await _update(controller, card, TaskEdit(status="cancelled"), "is cancelled")


async def _discard(controller: Controller, card: Card) -> None:
    controller.say((await controller.perform(lambda person: merges.discard(person, card.id))).reason)


def _within_size_limit(text: str) -> str:
    """Return the text unchanged. Raises if it is too large to store."""
    if len(text.encode()) > TEXT_BYTES:
        raise InvalidError("The text is over 256 KB. Put it in a file and name the file.")
    return text


async def restore(controller: Controller) -> None:
    """Let the person pick an earlier deletion or clearing of tasks, and bring those tasks back."""

    def removals() -> list[Choice[int]]:
        board = controller.store.read()
        events = filter(None, map(board.history.event, reversed(board.removals())))
        return [Choice(e.seq, e.summary, f"{e.actor} {clock(e.time, controller.picture.now)}") for e in events]

    if not (choices := await asyncio.to_thread(removals)):
        raise NotFoundError(
            f"Nothing was deleted or cleared. {controller.keymap.label('edit_task')} restores a cancelled task."
        )
    if choice := await controller.pick("Restore", choices):
        restored = await controller.perform(lambda person: removal.restore(person, choice.value))
        controller.say(f"Restored {task_numbers(restored.task_ids)}.")


def importable(root: Path) -> list[Choice[Path]]:
    """Return a choice for each file of tasks that can be imported into the project."""
    from flybridge.formats.importer import find_importable  # the formats would slow the first frame

    choices = []
    for path in find_importable(root):
        shown = path.relative_to(root) if path.is_relative_to(root) else path
        choices.append(Choice(path, str(shown)))
    return choices


async def import_tasks(controller: Controller) -> None:
    if not (choices := await asyncio.to_thread(importable, controller.store.folder.root)):
        raise NotFoundError("No task files were found in this project. `flybridge import PATH` takes any others.")
    from flybridge.formats.importer import import_path

    if choice := await controller.pick("Import", choices):
        controller.say(f"Importing {choice.label}…")
        report = await controller.perform(lambda person: import_path(person, choice.value))
        summary = report.summary
        if report.warnings:
            summary += f" `flybridge import {choice.label} --dry-run` shows the warnings."
        controller.say(summary)
