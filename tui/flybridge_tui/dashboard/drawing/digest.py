"""The digest as rows under headings, and the details of the selected row."""

from collections.abc import Hashable, Sequence
from datetime import datetime
from typing import NamedTuple

from rich.cells import cell_len

from flybridge.board.queue.queue_items import Need, pressing, ready_to_review
from flybridge.digest.costs import Share
from flybridge.digest.summary import Digest, Item
from flybridge.model import amounts
from flybridge.model.event import DECISION
from flybridge.model.evidence_words import flag_line, tone_of_tests, words_for
from flybridge.model.wording import counted, duration, listing, one_line
from flybridge_tui.dashboard.drawing import effort, evidence, queue
from flybridge_tui.dashboard.drawing.events import moment
from flybridge_tui.dashboard.drawing.glyphs import COMPLETED, TONE_ROLES, event_glyph, person
from flybridge_tui.dashboard.drawing.line import Line, Span, fit, joined, spread, styled, wrapped

_MOST_NEEDS, _MOST_SHARES = 4, 5
_ROOMY = 100  # cells, from which a row names its flags
_FINISHES = ("task.completed", "agent.finished")
Entry = Item | Need | Share


class Row(NamedTuple):
    key: Hashable
    entry: Entry | None = None  # None for a heading, a remark or a gap
    line: Line | None = None  # of a heading or a remark


def title(digest: Digest) -> str:
    start, end = digest.since.time, digest.until.time
    return f"Since {moment(start, end)}, {duration(max(0, end - start))} ago"


def totals(digest: Digest, width: int) -> list[Line]:
    counts = digest.counts
    bound = "≥" if counts.at_least else ""
    kinds = (
        (counts.finished, "finished", "good"),
        (counts.failed, "failed", "bad"),
        (counts.decided, "decided", "violet"),
    )
    said = joined([(f"{bound}{count:,} {word}", f"bold {role}")] for count, word, role in kinds if count)
    return [spread(said or [("No finish, failure or decision", "muted")], [(digest.cost, "")], width), []]


def rows(digest: Digest, queued: Sequence[Need]) -> list[Row]:
    waiting, to_review = pressing(queued), ready_to_review(queued)
    counts, log = digest.counts, "earlier, in `flybridge log`"
    shares = [share for share in digest.spent.shares if share.effort]
    sections: tuple[tuple[str, Sequence[Entry], int, str], ...] = (
        ("Waits for you", waiting[:_MOST_NEEDS], len(waiting), "more in the queue"),
        ("Failed", digest.failed, counts.failed, log),
        ("Ready to review", to_review[:_MOST_NEEDS], len(to_review), "more in the queue"),
        ("Finished", digest.finished, counts.finished, log),
        ("Decided", digest.decided, counts.decided, log),
        ("Spent", shares[:_MOST_SHARES], len(shares), "more"),
    )
    listed: list[Row] = []
    for heading, entries, count, rest in sections:
        if entries:
            if listed:
                listed.append(Row((heading, "gap")))
            listed.append(Row(heading, line=[(heading, "bold accent")]))
            listed += [Row((heading, _key(entry)), entry) for entry in entries]
        if count > len(entries):
            listed.append(Row((heading, "rest"), line=[(f"and {count - len(entries):,} {rest}", "muted")]))
    if shares and (unknown := [one_line(share.agent) for share in digest.spent.shares if not share.effort]):
        listed.append(Row("unknown", line=[(f"unknown for {listing(unknown, 3)}", "muted")]))
    return listed


def name_cells(listed: Sequence[Row]) -> int:
    return max((cell_len(person(row.entry.agent or "")) for row in listed if row.entry), default=0)


def entry_line(entry: Entry, now: float, names: int, width: int) -> Line:
    """Return the row for one entry of the digest. `names` is the width of the column of agents' names."""
    names = min(names, max(10, width // 6))
    if isinstance(entry, Need):
        return queue.need_line(entry, now, names, width)
    if isinstance(entry, Share):
        spent = effort.spent(entry.effort)
        if not effort.cost(entry.effort):
            spent = joined([spent, [("cost unknown", "muted")]])
        return spread([(one_line(entry.agent), "teal")], spent, width)
    event, task = entry.event, entry.task
    start = [(f"{datetime.fromtimestamp(event.time):%a %H:%M} ", "faint"), _glyph(entry), ("  ", "")]
    number = f" #{task.id} " if task else " "
    start += [*fit([(person(one_line(entry.agent)), "teal")], names), (number, "muted")]
    if task and event.type in _FINISHES and task.status == "completed":
        state = ""
        if task.awaits_merge:
            state += "to merge · "
        if task.result == "partial_success":
            state += "in part · "
        facts = joined([_evidence(entry, is_brief=width < _ROOMY), styled(entry.changes, "muted")])
        return spread([*start, (one_line(task.subject), "")], [(state, "warn"), *facts], width)
    left = [*start, (one_line(entry.words), "")]
    if task and task.subject != event.summary:
        left.append((f" · {one_line(task.subject)}", "muted"))
    right = []
    if entry.superseded:
        right = [("superseded", "muted")]
    elif task and task.status == "completed" and event.type != DECISION:
        right = [("completed since", "muted")]
    return spread(left, right, width)


def _glyph(item: Item) -> Span:
    """Return the event's glyph. Completed work has a tick only if its evidence is good, as in Tasks."""
    if item.event.type in _FINISHES and item.task and item.task.status == "completed":
        if item.task.evidence:
            return COMPLETED[words_for(item.task.evidence).tone]
        return COMPLETED["quiet"]
    return event_glyph(item.event)


def _evidence(item: Item, *, is_brief: bool) -> Line:
    """Return the state of the item's tests, and its flags."""
    if not (item.evidence and item.task and (known := item.task.evidence)):
        return []
    tests = [(words_for(known).state, TONE_ROLES[tone_of_tests(known.tests)])]
    return joined([tests, evidence.counted_flags(known, is_brief=is_brief)])


def in_hand(entry: Entry | None, width: int, height: int) -> list[Line]:
    """Return the details of the selected entry in exactly `height` lines, so that the list above does not move."""
    words, facts = "", []
    if isinstance(entry, Need):
        words = entry.text
    elif isinstance(entry, Share):
        words = " · ".join(f"{count} {kind}" for kind, count in amounts.kinds(entry.effort).items())
    elif entry and entry.event.type in _FINISHES:
        words, facts = entry.words, _files(entry, width)
        if entry.task and entry.task.evidence and (flags := entry.task.evidence.flags):
            facts.append([(f"⚑ {one_line(flag_line(flags[0]), 400)}", evidence.role_of(flags[:1]))])
    elif entry:
        words = entry.words
        if why := entry.event.data.get("reasoning"):
            words += f" ({why})"
    room = height - 1 - len(facts)
    lines = wrapped(one_line(words, max(2, room * (width - 8))), width)[:room]
    return [[("─" * width, "faint")], *lines, *facts, *[[]] * height][:height]


def _files(item: Item, width: int) -> list[Line]:
    """Return a line that names the files which the item's task changed, or says why they are unknown."""
    if not item.task or not (changes := item.task.changes):
        return []
    if not changes.files:
        if why := changes.unavailable or changes.missing:
            return [[(one_line(why), "warn")]]
        return []
    paths = [one_line(file.path) for file in changes.files[:20]]
    while len(paths) > 1 and cell_len(", ".join(paths)) > width - 20:
        paths.pop()
    line = [(", ".join(paths), "teal")]
    if rest := len(changes.files) - len(paths):
        line.append((f" and {counted(rest, 'other')}", "muted"))
    return [line]


def _key(entry: Entry) -> Hashable:
    if isinstance(entry, Item):
        return entry.event.seq
    if isinstance(entry, Need):
        return entry[:2]
    return entry.agent
