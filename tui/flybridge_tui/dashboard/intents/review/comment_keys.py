"""Keys that write a comment on some lines, and that send all comments as one review."""

import asyncio
import os
from contextlib import suppress

from flybridge.board.notices import reader_for
from flybridge.line_review import file_facts, letters
from flybridge.model.comment import Anchor, Comment, anchor_at, anchor_of_file
from flybridge.model.errors import InvalidError, NotFoundError, StorageError
from flybridge.model.hunks import Place
from flybridge.model.wording import counted, listing
from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.drawing.review.sheet import Sheet
from flybridge_tui.dashboard.intents import sending
from flybridge_tui.dashboard.intents.review.picks import agents_that_wrote, sheet_in_hand
from flybridge_tui.dashboard.panels.diff import DiffPanel
from flybridge_tui.dashboard.screens.picker import Choice
from flybridge_tui.dashboard.state.review.file_progress import FileProgress


async def comment(controller: Controller) -> None:
    """Write a comment on the range, the line, the hunk or the file at the cursor. On a draft, edit that."""
    sheet, panel = sheet_in_hand(controller, "comment on"), controller.screen.diff
    row = panel.current
    assert row
    draft = row.comment
    if not draft or draft.sent_to:
        if not (progress := panel.current_file):
            raise NotFoundError("Put the cursor on the lines to comment on.")
        anchor, places = _lines_at_cursor(panel, progress)
        if not (author := await _author_of(controller, progress, places)):
            return
        draft = Comment(
            id=os.urandom(8).hex(),
            anchor=anchor,
            text="",
            author=author[0],
            task_id=author[1],
            shown_in=sheet.loaded.subject,
            written_at=controller.store.now(),
        )
    if await _write(controller, sheet, draft):
        if row.comment and row.comment.sent_to:
            sheet.loaded.notebook.remove(row.comment)  # the new one takes its place
        panel.range_start = None
        show_comments(panel, {draft.anchor.path})
        panel.show_comment(draft.id)


def show_comments(panel: DiffPanel, paths: set[str]) -> None:
    if panel.sheet:
        panel.update([one for one in panel.sheet.files if not paths.isdisjoint(one.file.diff.paths)])


def _lines_at_cursor(panel: DiffPanel, progress: FileProgress) -> tuple[Anchor, list[Place]]:
    """Return the anchor of a new comment, and the changed lines whose author it goes to."""
    assert panel.sheet
    file, own = progress.file, panel.sheet.rows_of(panel.sheet.files.index(progress))
    rows = [panel.rows[row] for row in panel.marked_rows or [panel.cursor] if row in own]
    places = {half.line.place for row in rows for half in (row.left, row) if half and half.line}
    if not places and panel.hunk_at_cursor() >= 0:
        places = set(file.changes_by_hunk[panel.hunk_at_cursor()])
    if panel.is_in_list or not places:
        return anchor_of_file(file.path, file.lines_in_context), list(file.fingerprints)
    indexes = [index for index, line in enumerate(file.lines_in_context) if line.place in places]
    anchor = anchor_at(file.path, file.lines_in_context, indexes[0], indexes[-1])
    changed = [place for place in file.fingerprints if place in places]
    return anchor, changed or file.changes_by_hunk[panel.hunk_at_cursor()]


async def _author_of(
    controller: Controller, progress: FileProgress, places: list[Place]
) -> tuple[str, int | None] | None:
    """Return the agent that wrote these lines, with its task. If that is not one agent for sure, the person chooses."""
    agents = agents_that_wrote(controller.store.read(), progress.file, places)
    if len(agents) == 1:
        return next(iter(agents.items()))
    choices: list[Choice[tuple[str, int | None]]] = [Choice(one, one[0]) for one in agents.items()]
    why = "More than one agent wrote these lines, or may have."
    if not agents:
        choices = [Choice((node.agent.name, None), node.agent.name) for node in controller.picture.agent_tree.live]
        why = "No agent is known to have written these lines."
    if not choices:
        raise NotFoundError(f"{why} None is at work, so nobody would read a comment.")
    choice = await controller.pick("Comment to which agent", choices, why)
    return choice.value if choice else None


async def _write(controller: Controller, sheet: Sheet, draft: Comment) -> bool:
    """Ask for the comment's text, and store it. False if the person closes the box instead."""

    notebook = sheet.loaded.notebook

    def keep_so_far(text: str) -> None:
        """Save what is typed at each key, so that a crash loses none of it."""
        if text.strip():
            with suppress(StorageError):  # Enter reports it
                notebook.keep(draft.model_copy(update={"text": text[: letters.LONGEST_COMMENT]}), durable=False)

    async def keep(text: str) -> None:
        if len(text) > letters.LONGEST_COMMENT:
            raise InvalidError(f"A comment holds {letters.LONGEST_COMMENT:,} characters. This one has {len(text):,}.")
        await asyncio.to_thread(notebook.keep, draft.model_copy(update={"text": text}))

    board = controller.store.read()
    author, reader = board.present_name(draft.author), reader_for(board, draft.author)
    title = f"Comment to {author} on {draft.anchor.where}"
    controller.drafts[title] = controller.drafts.get(title) or draft.text
    prompt = controller.prompt(title, "add to the review", keep)
    prompt.context = "\n".join(draft.anchor.quote)
    prompt.advice = f"Nothing is sent until you send the review with {controller.keymap.label('message')}"
    if reader.name != author:
        prompt.advice += f". {author} has finished, so {reader.name} gets it"
    prompt.keeps_draft = lambda text: text != draft.text
    prompt.on_typing = keep_so_far
    if await controller.open(prompt) is not None:
        return True
    prompt.on_typing = lambda _: None
    if draft.text:
        notebook.keep(draft)
    else:
        notebook.remove(draft)
    show_comments(controller.screen.diff, {draft.anchor.path})
    return False


async def send_review(controller: Controller) -> None:
    """Show every message that the review makes, and send them if the person agrees."""
    from flybridge_tui.dashboard.screens.review_letters import ReviewLetters

    panel = controller.screen.diff
    assert panel.sheet
    notebook = panel.sheet.loaded.notebook
    to_send = letters.letters_for(controller.store.read(), notebook.drafts)
    if not await controller.open(ReviewLetters(to_send)):
        return
    head = await controller.perform(lambda person: file_facts.head_of(person.store.folder.checkout))
    try:
        for letter in to_send:
            await sending.send(controller, letter.reader.name, letter.text, waits=True)
            for one in letter.comments:
                notebook.keep(one.model_copy(update={"sent_to": letter.reader.name, "head": head}))
    finally:
        show_comments(panel, {one.anchor.path for letter in to_send for one in letter.comments})
        controller.reload_diff()
    count, readers = sum(len(one.comments) for one in to_send), dict.fromkeys(one.reader.name for one in to_send)
    controller.say(f"Sent {counted(count, 'comment')} to {listing(readers)}.")
