"""Keys that commit or undo the lines of the selected task or agent, or show who wrote each line."""

from collections.abc import Sequence

from flybridge.board.caller import Caller
from flybridge.changes.commit import commit_plan
from flybridge.changes.undo import undo_plan
from flybridge.changes.work import Doubt, Uncertain, UncertainError
from flybridge.model.agent import Agent
from flybridge.model.errors import NotFoundError
from flybridge.model.task import Task
from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.screens.picker import Choice
from flybridge_tui.dashboard.screens.preview import DoubtQuestion, Preview


def toggle_whole_tree(controller: Controller) -> None:
    if not controller.view.whole_tree:
        controller.screen.go_to(controller.screen.diff)
    controller.look(whole_tree=not controller.view.whole_tree)


async def commit(controller: Controller) -> None:
    """Ask for a commit message, and commit only the lines of the selected task or agent."""
    subject = _selected_task_or_agent(controller)
    uncertain: Uncertain | None = None
    try:
        message, extent = await controller.perform(lambda person: commit_plan.suggestion(person.store, subject, None))
    except UncertainError as doubt:
        choices: list[Choice[Uncertain]] = [Choice("leave", "Leave them as they are"), Choice("take", "Include them")]
        if not (choice := await controller.pick("Uncertain lines", choices, doubt.cause)):
            return
        uncertain = choice.value
        message, extent = await controller.perform(
            lambda person: commit_plan.suggestion(person.store, subject, uncertain)
        )
    title, reports = f"Commit {_label(subject)}", []
    controller.drafts.setdefault(title, message)
    if await controller.ask(
        title,
        "commit",
        lambda person, text: reports.append(commit_plan.commit(person, subject, text, uncertain)),
        context=extent,
        advice="Everyone else's lines, and what you have staged, stay as they are",
    ):
        controller.say(reports[0])


async def undo(controller: Controller) -> None:
    """Preview the undo of the selected task's or agent's lines, and carry it out if the person agrees.

    If that work was already undone and has no new lines, offer to take the undo back instead.
    """
    subject = _selected_task_or_agent(controller)
    choices: dict[str, Uncertain] = {}

    def plan(person: Caller) -> undo_plan.Plan:
        try:
            return undo_plan.plan_undo(person.store, subject, choices)
        except NotFoundError:
            if not choices and undo_plan.last_undo(person.store, subject):
                return undo_plan.plan_redo(person.store, subject)
            raise

    while True:
        try:
            planned = await controller.perform(plan)
            break
        except UncertainError as error:
            if (settled := await _ask_about_doubts(controller, subject, error.doubts)) is None:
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


async def _ask_about_doubts(
    controller: Controller, subject: Task | Agent, doubts: Sequence[Doubt]
) -> dict[str, Uncertain] | None:
    """Ask, file by file, whether lines of uncertain authorship are to be undone too.

    Return the answers by path, or None if the person cancels.
    """
    lines = await controller.perform(lambda person: undo_plan.lines_in_doubt(person.store, subject, doubts))
    choices: dict[str, Uncertain] = {}
    answer = None
    for number, doubt in enumerate(doubts, 1):
        if not (answer and answer.for_the_rest):
            answer = await controller.open(DoubtQuestion(doubt, lines[doubt.path], number, len(doubts)))
        if answer is None:
            return None
        choices[doubt.path] = answer.choice
    return choices


def _selected_task_or_agent(controller: Controller) -> Task | Agent:
    selection, board = controller.screen.selection, controller.store.read()
    if selection.agent and (selection.by_agent or selection.task is None):
        return board.agent(selection.agent)
    return board.task(controller.card().id)


def _label(subject: Task | Agent) -> str:
    if isinstance(subject, Task):
        return f"#{subject.id}"
    return subject.name
