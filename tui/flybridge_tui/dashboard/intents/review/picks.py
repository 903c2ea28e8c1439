"""What the review's keys share: the diff in hand, whose it is, and who wrote the picked lines."""

from collections.abc import Sequence

from flybridge.model.agent import Agent
from flybridge.model.errors import NotFoundError
from flybridge.model.hunks import Place
from flybridge.model.picked_lines import PickedFile
from flybridge.model.task import Task
from flybridge.store.board import Board
from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.drawing.review.sheet import Sheet
from flybridge_tui.dashboard.panels.diff_cursor import Picked
from flybridge_tui.dashboard.state.review.shown_file import ShownFile, name_in
from flybridge_tui.dashboard.state.view import WHOLE_TREE


def sheet_in_hand(controller: Controller, verb: str) -> Sheet:
    """Return the diff that the Diff panel shows. From another panel, go there first and raise."""
    screen = controller.screen
    if screen.current is not screen.diff:
        screen.go_to(screen.diff)
        raise NotFoundError(f"Put the cursor on the lines to {verb}, and press the key again.")
    if not (screen.diff.sheet and screen.diff.rows):
        raise NotFoundError(f"The diff has no lines to {verb}.")
    return screen.diff.sheet


def subject_of(board: Board, sheet: Sheet) -> Task | Agent | None:
    subject = sheet.loaded.subject
    if isinstance(subject, int):
        return board.task(subject)
    if subject == WHOLE_TREE:
        return None
    return board.agent(subject)


def as_files(picked: Sequence[Picked]) -> list[PickedFile]:
    return [PickedFile(progress.file.diff, places) for progress, places in picked]


def agents_that_wrote(board: Board, file: ShownFile, places: Sequence[Place]) -> dict[str, int | None]:
    """Return the agents that wrote any of these changed lines, or may have, each with the task if that is known."""
    agents: dict[str, int | None] = {}
    for span in dict.fromkeys(filter(None, map(file.author_at, places))):
        for candidate in span.by.split(" or "):
            if agent := board.find_agent(name_in(candidate)):
                agents.setdefault(agent.name, span.tasks[0] if len(span.tasks) == 1 else None)
    return agents
