"""The commit key in the Diff panel, which also commits what was seen, a range, or a file."""

import asyncio

from flybridge.line_review.progress import seen_part
from flybridge.model.errors import NotFoundError
from flybridge.model.picked_lines import Pick, PickedFile
from flybridge.model.wording import counted
from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.drawing.review.sheet import Sheet
from flybridge_tui.dashboard.drawing.review.words import subject_in_words
from flybridge_tui.dashboard.intents import line_keys
from flybridge_tui.dashboard.intents.review.picks import as_files, sheet_in_hand, subject_of
from flybridge_tui.dashboard.screens.picker import Choice
from flybridge_tui.dashboard.state.view import WHOLE_TREE


async def commit(controller: Controller) -> None:
    """Commit the range. Without one, ask what to commit, unless only one answer makes sense."""
    sheet, panel = sheet_in_hand(controller, "commit"), controller.screen.diff
    choice: Choice[list[PickedFile] | None] | None
    if panel.range_start is not None:
        if not panel.picked():
            raise NotFoundError("No changed line is in the range.")
        choice = Choice(as_files(panel.picked()), "the range")
    else:
        choices = await _choices(controller, sheet)
        choice = choices[0]
        if len(choices) > 1:
            choice = await controller.pick("Commit", choices)
    if not choice:
        return
    if choice.value is None:
        await line_keys.commit(controller)
    else:
        pick = Pick(subject_of(controller.store.read(), sheet), choice.value)
        await line_keys.commit_lines(
            controller, pick, choice.label[0].lower() + choice.label[1:], _reminder(sheet, pick)
        )
    panel.range_start = None
    controller.reload_diff()


async def _choices(controller: Controller, sheet: Sheet) -> list[Choice[list[PickedFile] | None]]:
    """Return what can be committed, the likeliest first. None stands for all of the selected work."""
    loaded, panel = sheet.loaded, controller.screen.diff
    everything = [PickedFile(file) for file in loaded.diff.files]
    choices: list[Choice[list[PickedFile] | None]] = []
    if loaded.subject == WHOLE_TREE and not sheet.unseen_hunks:
        return [Choice(everything, "What you have seen")]
    if sheet.unseen_hunks and (seen := await asyncio.to_thread(seen_part, loaded.diff, loaded.notebook.seen)):
        hunks = counted(sheet.all_hunks - sheet.unseen_hunks, "hunk")
        choices.append(Choice(seen, "What you have seen", f"{hunks} in {counted(len(seen), 'file')}"))
    if panel.is_in_list and len(sheet.files) > 1 and panel.current_file:
        choices.append(Choice(as_files(panel.picked()), "This file", panel.current_file.file.path))
    unseen = f"{counted(sheet.unseen_hunks, 'hunk')} unseen"
    if loaded.subject != WHOLE_TREE:
        choices.append(Choice(None, f"All lines of {subject_in_words(loaded.subject)}", unseen))
        return choices
    if selected := controller.selection.task:
        choices.append(Choice(None, f"All lines of #{selected}", controller.selection.agent or ""))
    choices.append(Choice(everything, "Everything, by everyone", unseen))
    return choices


def _reminder(sheet: Sheet, pick: Pick) -> str:
    paths = {one.file.path for one in pick.files}
    if comments := sum(len(progress.comments) for progress in sheet.files if progress.file.path in paths):
        return f"Still open on these files: {counted(comments, 'comment')}."
    return ""
