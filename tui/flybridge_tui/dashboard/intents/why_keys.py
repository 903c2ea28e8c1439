"""The key that goes from a line of a diff to the step that wrote it."""

from pathlib import Path

from flybridge.model.task import Task
from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.intents import control_keys


async def show_why(controller: Controller, path: str, number: int, *, text: str, removed: bool = False) -> None:
    """Open the page of the agent that wrote or `removed` a line, on that step. If there is none, say why.

    `number` is where the line was last seen: in the working file, or for a removed line in the diff's old side.
    """
    from flybridge.steps import why  # it would slow the first frame

    checkout = _checkout_shown(controller)
    answer = await controller.perform(
        lambda person: why.of_shown_line(person.store, checkout, path, number, text, removed=removed)
    )
    verb = "Removed" if removed else "Written"
    if not answer.candidates:
        controller.say(f"Not known. {answer.why}")
        return
    told = f"{verb} by {answer.by}."
    if answer.grade != "sure":
        told += f" That is {answer.grade}: {answer.why}."
    agents = [candidate for candidate in answer.candidates if candidate.is_agent]
    if len({one.name for one in agents}) != 1 or not controller.store.read().find_agent(agents[0].name):
        controller.say(told)
        return
    note = f"{path}:{number} · {told}"
    await control_keys.open_agent(controller, agents[0].name, step=agents[0].step, asked=agents[0].asked, note=note)


def _checkout_shown(controller: Controller) -> Path:
    """Return the checkout that has the files of the diff on screen. Once a worktree is gone, that is the main one."""
    folder, task_id = controller.store.folder, controller.selection.task
    if controller.view.whole_tree or task_id is None or not (task := controller.store.read().get(Task, task_id)):
        return folder.checkout
    if (checkout := folder.checkout_of(task)).is_dir():
        return checkout
    return folder.root
