"""Keys that give a verdict on a task or its worktree."""

from flybridge.board.queue import queue_items
from flybridge.changes.added_secrets import SecretError
from flybridge.changes.diffs import task_diffs
from flybridge.model.card import Card
from flybridge.model.errors import ConflictError
from flybridge.model.task import ACTIVE
from flybridge.model.wording import task_numbers
from flybridge.review import reopen_task, verdicts
from flybridge.review.merge import merges
from flybridge_tui.dashboard.controller import BaseController
from flybridge_tui.dashboard.drawing.glyphs import standing
from flybridge_tui.dashboard.intents.line_keys import is_secret_allowed


async def approve(controller: BaseController, card: Card | None = None) -> None:
    """Approve the given or the selected task. If it only waits for its merge, merge its worktree instead."""
    card = controller.declared(card or controller.card(), "takes no verdict")
    if card.awaits_merge:
        effect = (
            f"{card.subject}\nIts worktree goes into your main checkout. {await _approval_warning(controller, card)}"
        )
        if await controller.confirm(f"Merge #{card.id}", await _with_leftovers(controller, card, effect)):
            await _merge(controller, card)
        return
    _refuse_unless_active(card)
    warning = await _approval_warning(controller, card)
    if warning and not await controller.confirm(f"Approve #{card.id}", warning):
        return
    controller.say(f"Approving #{card.id}…")
    try:
        task, unblocked = await controller.perform(lambda person: verdicts.approve(person, card.id))
    finally:
        controller.say("")
    report = f"Approved #{card.id}."
    if task.awaits_merge and not queue_items.merges_itself(controller.store.read(), task):
        report += f" Press {controller.keymap.label('approve')} again to merge its worktree."
    if unblocked:
        report += f" Now ready: {task_numbers(unblocked)}."
    controller.say(report)


async def reject(controller: BaseController, card: Card | None = None) -> None:
    """Send the given or the selected task back with the person's findings. If it waits for its merge, discard it."""
    card = controller.declared(card or controller.card(), "takes no verdict")
    if card.awaits_merge:
        effect = f"{card.subject}\nIt fails, and its work is kept on a branch."
        if await controller.confirm(f"Discard #{card.id}", await _with_leftovers(controller, card, effect)):
            controller.say((await controller.perform(lambda person: merges.discard(person, card.id))).reason)
        return
    _refuse_unless_active(card)
    if await controller.ask(
        f"Send #{card.id} back",
        "send back",
        lambda person, findings: verdicts.reject(person, card.id, findings),
        context=card.subject,
        advice="Say what must change",
    ):
        controller.say(f"Sent #{card.id} back.")


async def reopen(controller: BaseController) -> None:
    card = controller.declared(controller.card(), "cannot be reopened")
    if card.status not in ("completed", "in_review"):
        raise ConflictError(f"#{card.id} is {standing(card)}. Only completed or submitted work is reopened.")

    async def accept(text: str) -> None:
        reopened = await controller.perform(lambda person: reopen_task.reopen(person, card.id, text))
        controller.say(reopened._replace(gap="").report())
        if reopened.gap:
            controller.warn(reopened.gap)

    prompt = controller.prompt(f"Reopen #{card.id}", "reopen", accept)
    prompt.context, prompt.advice, prompt.takes_nothing = card.subject, "Say what must change, or leave it empty", True
    await controller.open(prompt)


async def _merge(controller: BaseController, card: Card) -> None:
    try:
        await _merge_and_report(controller, card, allow_secrets=False)
    except SecretError as error:
        if await is_secret_allowed(controller, error, "Merge"):
            await _merge_and_report(controller, card, allow_secrets=True)


async def _merge_and_report(controller: BaseController, card: Card, *, allow_secrets: bool) -> None:
    progress = controller.progress_of(f"Merging #{card.id}", f"#{card.id} was not merged")
    controller.say(f"Merging #{card.id}…")
    try:
        merged = await controller.perform(
            lambda person: merges.merge(person, card.id, progress=progress, allow_secrets=allow_secrets)
        )
    finally:
        if controller.app.is_running:
            controller.say("")
    if merged.kept.work or merged.kept.histories:
        controller.warn(merged.report())
    else:
        controller.say(merged.report())


async def _with_leftovers(controller: BaseController, card: Card, effect: str) -> str:
    """Return `effect`, followed by a line about any work in the task's worktree that git would leave behind."""
    left_out = await controller.perform(lambda person: merges.preview(person.store, card.id))
    if left_out:
        return f"{effect}\n{left_out}"
    return effect


def _refuse_unless_active(card: Card) -> None:
    if card.status not in ACTIVE:
        raise ConflictError(f"#{card.id} is {standing(card)}. Only a task that runs or is in review takes a verdict.")


async def _approval_warning(controller: BaseController, card: Card) -> str:
    """Return a warning if the task is still being worked on, or its files changed after it finished. Else return ""."""
    if card.status == "in_progress":
        return f"{card.owner} still works on it. Approving runs its checks and completes it as it is now."
    moved = await controller.perform(
        lambda person: task_diffs.changed_since_finish(person.store, person.store.read().task(card.id))
    )
    return moved.warning() if moved else ""
