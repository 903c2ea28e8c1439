"""Keys that change the plan: adding, editing, restoring and importing tasks."""

import asyncio
from pathlib import Path

from flybridge.actions.caller import Caller
from flybridge.actions.evidence import merging
from flybridge.actions.tasks import editing, removal
from flybridge.model.card import Card
from flybridge.model.drafts import TaskDraft, TaskEdit
from flybridge.model.errors import ConflictError, InvalidError, NotFoundError
from flybridge.model.limits import SUBJECT_CHARACTERS, TEXT_BYTES
from flybridge.model.wording import task_numbers
from flybridge_tui.controller import Controller
from flybridge_tui.drawing.glyphs import clock
from flybridge_tui.screens.picker import Choice

_PRIORITIES = ("most urgent", "high", "normal", "low", "least urgent")


async def add_task(controller: Controller) -> None:
    workflow = (
        controller.picture.workflow if controller.picture.workflow and not controller.picture.workflow.result else None
    )

    def add(person: Caller, text: str) -> None:
        subject, _, description = _fitting(text).partition("\n")
        if len(subject) > SUBJECT_CHARACTERS:
            raise InvalidError(f"The first line is the subject, and holds at most {SUBJECT_CHARACTERS} characters.")
        editing.create(
            person, TaskDraft(name=subject, description=description.strip()), workflow.id if workflow else None
        )

    title = f"New task in {workflow.name}" if workflow else "New task"
    if await controller.ask(title, "add", add, advice="The first line is its subject, and the rest its description"):
        cards = controller.picture.cards
        controller.say(f"Added #{max(cards.by_id.keys() - cards.observed.keys())}.")


async def edit_task(controller: Controller) -> None:
    card = controller.declared(controller.card(), "cannot be changed here")
    if card.status == "completed":
        raise ConflictError(f"#{card.id} is completed, and cannot be changed.")
    back = "Restore" if card.status in ("cancelled", "failed") else "Release"
    choices = [
        Choice(_reprioritise, "Priority", f"now {card.priority}, {_PRIORITIES[card.priority]}"),
        Choice(_reassign, "Assign", f"now {card.owner or 'nobody'}"),
        *([Choice(release, back, "pending again, for any agent")] if card.status != "pending" else []),
        *([Choice(_hold, "Hold", "nobody takes it until you release it")] if card.status != "blocked" else []),
        *([Choice(_cancel, "Cancel", "what waits for it goes on")] if card.status != "cancelled" else []),
        *([Choice(_discard, "Discard its worktree", "kept on a branch")] if _is_isolated(controller, card) else []),
    ]
    if choice := await controller.pick(f"#{card.id} {card.subject}", choices):
        await choice.value(controller, card)


def _is_isolated(controller: Controller, card: Card) -> bool:
    task = controller.picture.task
    return task is not None and task.id == card.id and bool(task.branch)


async def _update(controller: Controller, card: Card, edit: TaskEdit, done: str) -> None:
    await controller.perform(lambda person: editing.update(person, card.id, edit))
    controller.say(f"#{card.id} {done}.")


async def _reprioritise(controller: Controller, card: Card) -> None:
    choices = [Choice(number, f"{number} {words}") for number, words in enumerate(_PRIORITIES)]
    if choice := await controller.pick(f"Priority of #{card.id}", choices):
        await _update(controller, card, TaskEdit(priority=choice.value), f"has priority {choice.value}")


async def _reassign(controller: Controller, card: Card) -> None:
    agents = [
        Choice(m.agent.name, m.agent.name, f"has #{m.task}" if m.task else "free")
        for m in controller.picture.agent_tree.live
    ]
    if choice := await controller.pick(f"Assign #{card.id} to", [*agents, Choice("", "nobody")]):
        await _update(controller, card, TaskEdit(owner=choice.value), f"is assigned to {choice.label}")


async def release(controller: Controller, card: Card) -> None:
    await _update(controller, card, TaskEdit(status="pending"), "is pending")


async def _hold(controller: Controller, card: Card) -> None:
    def hold(person: Caller, reason: str) -> None:
        editing.update(person, card.id, TaskEdit(status="blocked", reason=_fitting(reason)))

    if await controller.ask(f"Hold #{card.id}", "hold", hold, advice="Say what it waits for"):
        controller.say(f"#{card.id} is held.")


async def _cancel(controller: Controller, card: Card) -> None:
    await _update(controller, card, TaskEdit(status="cancelled"), "is cancelled")


async def _discard(controller: Controller, card: Card) -> None:
    controller.say((await controller.perform(lambda person: merging.discard(person, card.id))).reason)


def _fitting(text: str) -> str:
    if len(text.encode()) > TEXT_BYTES:
        raise InvalidError("The text is over 256 KB. Put it in a file and name the file.")
    return text


async def restore(controller: Controller) -> None:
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
    from flybridge.formats.importing import find_importable  # the formats would slow the first frame

    return [
        Choice(path, str(path.relative_to(root) if path.is_relative_to(root) else path))
        for path in find_importable(root)
    ]


async def import_tasks(controller: Controller) -> None:
    if not (choices := await asyncio.to_thread(importable, controller.store.folder.root)):
        raise NotFoundError("No task files were found in this project. `flybridge import PATH` takes any others.")
    from flybridge.formats.importing import import_path

    if choice := await controller.pick("Import", choices):
        controller.say(f"Importing {choice.label}…")
        controller.say((await controller.perform(lambda person: import_path(person, choice.value))).summary)
