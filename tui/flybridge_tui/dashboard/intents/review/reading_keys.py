"""Keys that help to read a diff: unfolding, more context, why a line is there, ranges and searching."""

import re

from flybridge.model.errors import NotFoundError
from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.intents import why_keys
from flybridge_tui.dashboard.panels.diff import DiffPanel
from flybridge_tui.dashboard.state.review.file_progress import FileProgress


async def open_or_explain(controller: Controller) -> None:
    """Show the step that wrote the line at the cursor. If the row is no line of code, unfold it or show more."""
    panel = controller.screen.diff
    if not ((row := panel.current) and (progress := panel.current_file)):
        return
    if row.line:
        _, number = row.line.place
        await why_keys.show_why(
            controller, progress.file.path, number, text=row.line.text, removed=row.line.sign == "-"
        )
        return
    if row.kind in ("file", "flag"):
        _unfold_file(panel, progress)
    elif row.hunk >= 0 and _is_folded(panel, progress, row.hunk):
        progress.unfolded_hunks.add(row.hunk)
    elif row.hunk >= 0 and progress.file.text is None and progress.file.diff.kind != "deleted":
        opens = controller.keymap.label("open_file")
        raise NotFoundError(f"The file has changed since this diff, or is very large. {opens} opens it.")
    elif row.hunk >= 0 and not progress.reveal_around(row.hunk):
        controller.say("The file has no more lines there.")
    panel.update([progress])
    panel.bring_up(panel.cursor)


def _unfold_file(panel: DiffPanel, progress: FileProgress) -> None:
    assert panel.sheet
    panel.cursor = panel.sheet.starts[panel.sheet.files.index(progress)]
    if not panel.is_in_list or progress.is_folded(shows_seen=panel.options.shows_seen):
        progress.unfold()
    panel.leave_list()


def _is_folded(panel: DiffPanel, progress: FileProgress, hunk: int) -> bool:
    """True if some of the hunk's lines are out of sight."""
    assert panel.sheet
    rows = (panel.rows[row] for row in panel.sheet.rows_of(panel.sheet.files.index(progress)))
    in_sight = {place for row in rows for place in row.changes}
    return not in_sight.issuperset(progress.file.changes_by_hunk[hunk])


def toggle_range(controller: Controller) -> None:
    panel = controller.screen.diff
    panel.range_start = panel.cursor if panel.range_start is None else None
    panel.redraw()


def go_back(controller: Controller) -> None:
    """End the range, or else the search, or else leave the list of files."""
    panel = controller.screen.diff
    if panel.range_start is not None:
        panel.range_start = None
    elif panel.searched:
        panel.searched = None
    else:
        panel.leave_list()
    panel.redraw()


async def search(controller: Controller) -> None:
    """Open the search box. Matches light up as the person types, and Enter goes to the first."""
    from flybridge_tui.dashboard.screens.search import Search  # its text area would slow the first frame

    panel = controller.screen.diff

    def look_for(text: str) -> None:
        panel.searched = None
        if text:
            panel.searched = re.compile(re.escape(text), re.IGNORECASE if text.islower() else re.NOFLAG)
        panel.redraw()

    advice = "Text in the diff's lines or paths. Case counts only if you type a capital"
    text = await controller.open(Search("Search the diff", "", advice, look_for, controller.picture))
    look_for(text or "")
    if text:
        go_to_match(controller, 1, from_here=True)


def go_to_match(controller: Controller, direction: int, *, from_here: bool = False) -> None:
    panel = controller.screen.diff
    if not panel.searched:
        raise NotFoundError(f"No search is on. {controller.keymap.label('search')} in the Diff panel begins one.")
    number, count = panel.go_to_match(direction, from_here=from_here)
    controller.screen.link(panel)
    if not count:
        raise NotFoundError("The diff does not hold that text.")
    keys = controller.keymap.label
    controller.say(
        f"Match {number:,} of {count:,} · {keys('next_need')} next · {keys('previous_match')} previous · "
        f"{keys('back')} ends the search"
    )
