"""Keys that mark lines as seen, and that fold or show those."""

from collections.abc import Collection

from flybridge.model.errors import ConflictError
from flybridge.model.fingerprints import ITSELF
from flybridge.model.hunks import Place
from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.drawing.review.sheet import Sheet
from flybridge_tui.dashboard.intents.review.picks import sheet_in_hand
from flybridge_tui.dashboard.panels.diff_cursor import Picked
from flybridge_tui.dashboard.state.guard import GLANCE_SECONDS
from flybridge_tui.dashboard.state.review.file_progress import FileProgress, Placed


def mark_as_seen(controller: Controller) -> None:
    """Mark what is picked as seen, and go on to what is still to be read. On lines that are seen, take the mark off."""
    sheet, panel = sheet_in_hand(controller, "mark"), controller.screen.diff
    if controller.guard.pressed_at < panel.changed_at + GLANCE_SECONDS:
        raise ConflictError("These lines have just changed, so nothing was marked.")
    row, file_index, picked = panel.current, sheet.index_at(panel.cursor), panel.picked()
    assert row
    is_by_choice = panel.is_in_list or panel.range_start is not None
    panel.range_start = None
    if picked and all(map(_is_seen, picked)) and (is_by_choice or row.changes):
        for one in picked:
            set_marks(sheet, one.progress, one.changes, is_seen=False)
        panel.update(one.progress for one in picked)
        return
    closed = [row.comment] if row.comment and row.comment.sent_to else []
    for one in (one for one in picked if not _is_seen(one)):
        progress, places = one.progress, one.changes
        if not (is_by_choice or progress.is_folded(shows_seen=panel.options.shows_seen)):
            places = _as_far_as_read(one)
        set_marks(sheet, progress, places, is_seen=True)
        progress.fold_again(places)
        closed += [placed.comment for placed in progress.comments if _was_read(placed, progress, places)]
    for comment in closed:
        sheet.loaded.notebook.remove(comment)
    with panel.drawing_once():
        panel.update(one.progress for one in picked)
        panel.go_to_unseen(_start_of(sheet, file_index, row.hunk))
    controller.screen.link(panel)


def set_marks(sheet: Sheet, progress: FileProgress, places: Collection[Place], *, is_seen: bool) -> None:
    fingerprints = progress.file.fingerprints
    digests = {digest for place in places if place in fingerprints for digest in fingerprints[place].digests}
    sheet.loaded.notebook.mark(digests, is_seen=is_seen)
    progress.take_marks(sheet.loaded.notebook.seen)


def toggle_seen(controller: Controller) -> None:
    panel = controller.screen.diff
    panel.rearrange(panel.options._replace(shows_seen=not panel.options.shows_seen))
    panel.redraw()


def _is_seen(picked: Picked) -> bool:
    return picked.progress.unseen.isdisjoint(picked.changes)


def _as_far_as_read(picked: Picked) -> frozenset[Place]:
    """Return the hunk's lines that have been on the screen. On a file's heading, that is its first unseen hunk."""
    progress, places = picked
    if places is None and progress.unseen_hunks:
        places = frozenset(progress.file.changes_by_hunk[min(progress.unseen_hunks)])
    return frozenset({ITSELF, *(place for place in places or () if place in progress.drawn)})


def _was_read(placed: Placed, progress: FileProgress, marked: Collection[Place]) -> bool:
    """True if the comment's lines have changed, and it stands in a hunk that the person has just finished."""
    hunk = next((row.hunk for row in progress.file.rows if row.line and row.line.place == placed.below), None)
    if not placed.is_answered or hunk is None or hunk in progress.unseen_hunks:
        return False
    return any(place in marked for place in progress.file.changes_by_hunk[hunk])


def _start_of(sheet: Sheet, file_index: int | None, hunk: int) -> int:
    """Return the first row of that file's hunk, or of the file if the hunk has none."""
    if file_index is None:
        return 0
    rows = sheet.rows_of(file_index)
    return next((row for row in rows if sheet.rows[row].hunk == hunk), rows.start)
