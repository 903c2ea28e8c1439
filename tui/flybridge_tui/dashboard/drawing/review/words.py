"""What the Diff panel says in words: the facts in its title, the line below its rows, and why it is empty."""

from flybridge.model.evidence import Changes
from flybridge.model.wording import counted, duration, listing, one_line
from flybridge_tui.dashboard.drawing.line import Line, joined
from flybridge_tui.dashboard.drawing.review.sheet import Sheet
from flybridge_tui.dashboard.keys import Keymap
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.review.rows import Row
from flybridge_tui.dashboard.state.review.shown_file import ShownFile
from flybridge_tui.dashboard.state.view import WHOLE_TREE


def subject_in_words(subject: int | str | None) -> str:
    if subject is None:
        return ""
    if subject == WHOLE_TREE:
        return "working tree"
    if isinstance(subject, str):
        return f"@{subject}"
    return f"#{subject}"


def facts_of(sheet: Sheet, now: float) -> list[str]:
    loaded, changes = sheet.loaded, sheet.loaded.diff.changes
    facts = []
    if changes.files:
        added, removed = sum(file.added for file in changes.files), sum(file.removed for file in changes.files)
        facts.append(f"{counted(len({file.path for file in changes.files}), 'file')} +{added:,} −{removed:,}")
        if not sheet.unseen_hunks:
            facts.append("all seen")
        elif sheet.unseen_hunks < sheet.all_hunks:
            facts.append(f"{sheet.unseen_hunks:,} of {sheet.all_hunks:,} hunks unseen")
        else:
            facts.append(f"{counted(sheet.all_hunks, 'hunk')} unseen")
    if drafts := len(loaded.notebook.drafts):
        facts.append(f"✎ {drafts} unsent")
    if sheet.open_comments:
        facts.append(f"✉ {sheet.open_comments} open")
    if flags := sum(len(file.flags) for file in loaded.files):
        facts.append(f"⚑ {flags}")
    facts += _doubts_in(changes)
    if published := loaded.diff.published_at:
        facts.append(f"published {duration(now - published)} ago")
    return facts


def _doubts_in(changes: Changes) -> list[str]:
    facts = []
    if changes.unexpected:
        facts.append(f"{len(changes.unexpected)} out of scope")
    if changes.unmatched_areas:
        facts.append("scope unknown")
    if changes.shared:
        doubt = "uncertain" if all(file.spans for file in changes.files if file.shared) else "shared"
        facts.append(f"{len(changes.shared)} {doubt}")
    if changes.likely:
        facts.append(f"{len(changes.likely)} likely")
    return facts


def doubt_about(file: ShownFile, row: Row) -> str:
    """Return a sentence on why the author of this line or its file is not certain. Empty if there is no doubt."""
    entry, span = file.entry, None
    if row.line and row.line.sign != " ":
        span = entry.span_of(row.line.place[1], removed=row.line.sign == "-")
    why = f": {entry.why}" if entry.why else ""
    if span and " or " in span.by:
        return f"This line is by {span.by}{why}."
    if span and span.likely and entry.shared:
        return f"This line is likely by {span.by}."
    if span and span.likely:
        return f"This line is likely by {span.by}{why}."
    if entry.why and not entry.spans:
        doubt = "may hold other work too" if entry.shared else "is only likely its work"
        return f"This file {doubt}{why}."
    return ""


def others_in(changes: Changes) -> str:
    """Return sentences on other work that touches this diff. Empty if there is none."""
    notes = []
    if later := listing(dict.fromkeys(name for file in changes.files for name in file.changed_by)):
        notes.append(f"Some of these lines were since changed by {later}.")
    if changes.left_out:
        notes.append(f"Left out, as others' work: {listing(changes.left_out)}")
    return one_line(" ".join(notes), 400)


def last_line(sheet: Sheet, keymap: Keymap) -> Line:
    """Return the row that ends a diff in which all is seen: what is left to do."""

    def offer(name: str, words: str) -> Line:
        return [(keymap.label(name), "bold accent"), (f" {words}", "")]

    parts = [[("✔ All seen", "bold good")]]
    if drafts := len(sheet.loaded.notebook.drafts):
        parts.append(offer("message", f"sends your {counted(drafts, 'comment')}"))
    elif sheet.open_comments:
        parts.append([(f"{counted(sheet.open_comments, 'comment')} still open", "teal")])
    parts.append(offer("commit", "commits"))
    if not sheet.options.shows_seen:
        parts.append(offer("finished", "shows it again"))
    return joined(parts)


def why_empty(picture: Picture, changes: Changes | None) -> str:
    """Return why there are no rows. `changes` is None while the diff is being loaded."""
    task, subject = picture.task, picture.diff_subject
    if subject is None:
        return "A task's or an agent's own changes appear here, while it runs and after it is done."
    if changes is None:
        return ""
    if subject == WHOLE_TREE:
        return changes.unavailable or "Nothing is uncommitted."
    if changes.unavailable and task and task.started_at and not task.todo:
        return f"The diff is unavailable. {changes.unavailable}"
    if changes.unavailable:
        return changes.unavailable
    if isinstance(subject, str):
        return f"No change by {subject} itself has been seen."
    if task and task.finished_at:
        return "It changed no files."
    return "It has changed no files so far."
