"""Keys that take picked changes out of the working tree, and that bring them back."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from flybridge.board.caller import Caller
from flybridge.board.notices import reader_for
from flybridge.changes.undo import undo_plan
from flybridge.line_review import letters
from flybridge.model.comment import Anchor, Comment, anchor_at
from flybridge.model.errors import InvalidError, NotFoundError
from flybridge.model.picked_lines import Pick
from flybridge.model.wording import listing
from flybridge.store.board import Board
from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.drawing.review.sheet import Sheet
from flybridge_tui.dashboard.intents.review import seen_keys
from flybridge_tui.dashboard.intents.review.comment_keys import show_comments
from flybridge_tui.dashboard.intents.review.picks import agents_that_wrote, as_files, sheet_in_hand, subject_of
from flybridge_tui.dashboard.panels.diff_cursor import Picked
from flybridge_tui.dashboard.screens.preview import Preview

_LONGEST_REASON = 1_000


async def drop(controller: Controller) -> None:
    """Drop the range, the hunk or the file at the cursor, after a preview. On a comment, delete that."""
    from flybridge_tui.dashboard.screens.drop_prompt import DropPrompt  # its text area would slow the first frame

    sheet, panel = sheet_in_hand(controller, "drop"), controller.screen.diff
    if panel.current and panel.current.comment and panel.range_start is None:
        await _delete_comment(controller, sheet, panel.current.comment)
        return
    if not (picked := panel.picked()):
        raise NotFoundError("No changed line is under the cursor or in the range.")
    board = controller.store.read()
    pick, places = Pick(subject_of(board, sheet), as_files(picked)), list(_by_author(board, picked))
    plan = await controller.perform(lambda person: undo_plan.plan_drop(person.store, pick))
    told: list[str] = []

    def carry_out(person: Caller, reason: str) -> None:
        if len(reason) > _LONGEST_REASON:
            raise InvalidError(f"A reason holds {_LONGEST_REASON:,} characters. Say the rest in a comment.")
        undo_plan.carry_out(person, plan)
        told.extend(letters.tell_of_drop(person, places, reason))

    prompt = DropPrompt(
        f"Drop {_in_words(picked)}?",
        lambda reason: controller.perform(lambda person: carry_out(person, reason)),
        controller.picture,
        plan.preview,
        plan.consequences,
    )
    prompt.advice = "No agent is known to have written these lines, so nobody is told"
    if readers := dict.fromkeys(reader_for(board, author).name for author, _ in places):
        prompt.advice = f"Say why, if you like. {listing(readers)} will be told, and is not woken for it"
    if await controller.open(prompt) is None:
        return
    for one in picked:  # if an agent writes them again, they are news
        seen_keys.set_marks(sheet, one.progress, one.changes, is_seen=False)
    panel.range_start = None
    controller.reload_diff()
    whom = f", and told {listing(told)}" if told else ""
    controller.say(f"Dropped {_in_words(picked)}{whom}. {controller.keymap.label('restore')} brings that back.")


async def bring_back(controller: Controller) -> None:
    plan = await controller.perform(lambda person: undo_plan.plan_redo_of_drop(person.store))
    if await controller.open(Preview(f"Bring back what you dropped? {plan.extent}", plan.preview, plan.consequences)):
        controller.say(await controller.perform(lambda person: undo_plan.carry_out(person, plan)))
        controller.reload_diff()


async def _delete_comment(controller: Controller, sheet: Sheet, comment: Comment) -> None:
    if comment.sent_to or await controller.confirm("Delete this comment", comment.text):
        sheet.loaded.notebook.remove(comment)
        show_comments(controller.screen.diff, {comment.anchor.path})


def _in_words(picked: Sequence[Picked]) -> str:
    [first, *others] = picked
    if others:
        return f"the changes in {len(picked)} files"
    if first.places is None:
        return f"all changes to {first.progress.file.path}"
    count = f"{len(first.places):,} changed lines" if len(first.places) > 1 else "1 changed line"
    return f"{count} of {first.progress.file.path}"


def _by_author(board: Board, picked: Sequence[Picked]) -> Iterator[tuple[str, Anchor]]:
    """Yield each agent that wrote some of the picked lines, with those lines, hunk by hunk."""
    for progress, places in picked:
        file = progress.file
        if places is None and len(authors := agents_that_wrote(board, file, list(file.fingerprints))) == 1:
            yield next(iter(authors)), Anchor(path=file.path)
            continue
        for hunk in file.hunks:
            own = [n for n, line in enumerate(hunk.lines) if line.sign != " " and (not places or line.place in places)]
            writers = {n: tuple(agents_that_wrote(board, file, [hunk.lines[n].place])) for n in own}
            for names, run in groupby(own, writers.__getitem__):
                indexes = list(run)
                for name in names:
                    yield name, anchor_at(file.path, hunk.lines, indexes[0], indexes[-1])
