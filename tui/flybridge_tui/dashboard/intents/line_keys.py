"""Keys that commit or undo the lines of the selected task or agent, or show who wrote each line."""

from collections.abc import Callable, Sequence
from functools import partial

from flybridge.board.caller import Caller
from flybridge.changes.added_secrets import SecretError
from flybridge.changes.commit import commit_plan
from flybridge.changes.undo import undo_plan
from flybridge.changes.work import Doubt, Subject, Uncertain, UncertainError, label_of
from flybridge.model.agent import Agent
from flybridge.model.diff import FileDiff
from flybridge.model.errors import NotFoundError
from flybridge.model.picked_lines import Pick
from flybridge.model.task import Task
from flybridge_tui.dashboard.controller import BaseController, Controller
from flybridge_tui.dashboard.screens.picker import Choice
from flybridge_tui.dashboard.screens.preview import DoubtQuestion, Preview

_LEAVE_OR_TAKE: list[Choice[Uncertain]] = [Choice("leave", "Leave them as they are"), Choice("take", "Include them")]


def toggle_whole_tree(controller: Controller) -> None:
    if not controller.view.whole_tree:
        controller.screen.go_to(controller.screen.diff)
    controller.look(whole_tree=not controller.view.whole_tree)


async def commit(controller: Controller) -> None:
    """Ask for a commit message, and commit only the lines of the selected task or agent."""
    subject = _marked_or_selected(controller)
    if await commit_lines(controller, subject, label_of(subject)):
        controller.screen.tasks.set_marks([])


async def commit_lines(controller: Controller, subject: Subject | Pick, label: str, reminder: str = "") -> bool:
    """Ask for a message, and commit these lines. False if the person cancels."""
    uncertain: Uncertain | None = None
    allow_secrets = False

    def suggest(person: Caller) -> tuple[str, str]:
        return commit_plan.suggestion(person.store, subject, uncertain, allow_secrets=allow_secrets)

    while True:
        try:
            message, extent = await controller.perform(suggest)
            break
        except UncertainError as doubt:
            if not (choice := await controller.pick("Uncertain lines", _LEAVE_OR_TAKE, doubt.cause)):
                return False
            uncertain = choice.value
        except SecretError as error:
            if not (allow_secrets := await is_secret_allowed(controller, error, "Commit")):
                return False
    reports: list[str] = []

    def commit_as(person: Caller, text: str) -> None:
        reports.append(commit_plan.commit(person, subject, text, uncertain, allow_secrets=allow_secrets))

    prompt = controller.prompt(
        f"Commit {label}", "commit", lambda text: controller.perform(partial(commit_as, text=text))
    )
    prompt.suggestion, prompt.context = message, f"{extent} {reminder}".strip()
    prompt.advice = "Typing replaces this message. All other lines, and what you have staged, stay as they are"
    if await controller.open(prompt):
        controller.say(reports[0])
    return bool(reports)


async def is_secret_allowed(controller: BaseController, error: SecretError, verb: str) -> bool:
    """Ask whether lines with a secret are to go in. Enter alone says no."""
    choices = [Choice(False, "Stop here"), Choice(True, f"{verb} them all the same")]
    choice = await controller.pick("A secret in the lines", choices, error.cause)
    return bool(choice and choice.value)


async def undo(controller: Controller) -> None:
    """Preview the undo of the selected task's or agent's lines, and carry it out if the person agrees.

    If that work was already undone and has no new lines, offer to take the undo back instead.
    """
    subject = _marked_or_selected(controller)
    choices: dict[str, Uncertain] = {}

    def plan(person: Caller) -> undo_plan.Plan:
        try:
            return undo_plan.plan_undo(person.store, subject, choices)
        except NotFoundError:
            one = subject[0] if isinstance(subject, list) else subject
            if not choices and undo_plan.last_undo(person.store, one):
                return undo_plan.plan_redo(person.store, one)
            raise

    while True:
        try:
            planned = await controller.perform(plan)
            break
        except UncertainError as error:
            lines_in_doubt = partial(undo_plan.lines_in_doubt, controller.store, subject)
            if (settled := await ask_about_doubts(controller, error.doubts, lines_in_doubt)) is None:
                return
            choices |= settled
    verb = "Take back the undo of" if planned.takes_back else "Undo"
    if await controller.open(
        Preview(f"{verb} {planned.label}? {planned.extent}", planned.preview, planned.consequences)
    ):
        report = await controller.perform(lambda person: undo_plan.carry_out(person, planned))
        if not planned.takes_back:
            report += f" {controller.keymap.label('undo')} takes that back."
        controller.say(report)


async def ask_about_doubts(
    controller: Controller,
    doubts: Sequence[Doubt],
    lines_in_doubt: Callable[[Sequence[Doubt]], dict[str, list[FileDiff]]],
) -> dict[str, Uncertain] | None:
    """Ask, file by file, whether lines of uncertain authorship are to be undone too.

    Return the answers by path, or None if the person cancels.
    """
    lines = await controller.perform(lambda _: lines_in_doubt(doubts))
    choices: dict[str, Uncertain] = {}
    answer = None
    for number, doubt in enumerate(doubts, 1):
        if not (answer and answer.for_the_rest):
            answer = await controller.open(DoubtQuestion(doubt, lines[doubt.path], number, len(doubts)))
        if answer is None:
            return None
        choices[doubt.path] = answer.choice
    return choices


def selected_task_or_agent(controller: Controller) -> Task | Agent:
    selection, board = controller.screen.selection, controller.store.read()
    if selection.agent and (selection.by_agent or selection.task is None):
        return board.agent(selection.agent)
    return board.task(controller.card().id)


def _marked_or_selected(controller: Controller) -> Subject:
    """Return the tasks that are marked, while Tasks is in hand. Otherwise return the selected task or agent."""
    screen = controller.screen
    if screen.current is screen.tasks and screen.tasks.marked:
        return [controller.store.read().task(task_id) for task_id in screen.tasks.marked]
    return selected_task_or_agent(controller)
