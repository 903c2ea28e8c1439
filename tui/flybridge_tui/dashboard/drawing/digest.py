"""The digest as rows under headings, and the row in hand in full."""

from collections.abc import Hashable, Sequence
from datetime import datetime
from typing import NamedTuple

from rich.cells import cell_len

from flybridge.board.queue.queue_items import Need
from flybridge.digest.costs import Share
from flybridge.digest.summary import Digest, Item
from flybridge.model import amounts
from flybridge.model.event import DECISION
from flybridge.model.wording import counted, duration, listing, one_line
from flybridge_tui.dashboard.drawing import effort, queue
from flybridge_tui.dashboard.drawing.events import moment
from flybridge_tui.dashboard.drawing.glyphs import event_glyph, person
from flybridge_tui.dashboard.drawing.line import Line, fit, joined, spread, wrapped

_MOST_NEEDS, _MOST_SHARES = 4, 5
_FINISHES = ("task.completed", "agent.finished")
Entry = Item | Need | Share


class Row(NamedTuple):
    key: Hashable
    entry: Entry | None = None  # what it leads to
    line: Line | None = None  # of a heading or a remark


def title(digest: Digest) -> str:
    start, end = digest.since.time, digest.until.time
    return f"Since {moment(start, end)}, {duration(max(0, end - start))} ago"


def totals(digest: Digest, width: int) -> list[Line]:
    counts, bound = digest.counts, "≥" * digest.counts.at_least
    kinds = (
        (counts.finished, "finished", "good"),
        (counts.failed, "failed", "bad"),
        (counts.decided, "decided", "violet"),
    )
    said = joined([(f"{bound}{count:,} {word}", f"bold {role}")] for count, word, role in kinds if count)
    return [spread(said or [("No finish, failure or decision", "muted")], [(digest.cost, "")], width), []]


def rows(digest: Digest, waiting: Sequence[Need]) -> list[Row]:
    counts, log = digest.counts, "earlier, in `flybridge log`"
    shares = [share for share in digest.spent.shares if share.effort]
    sections: tuple[tuple[str, Sequence[Entry], int, str], ...] = (
        ("Waits for you", waiting[:_MOST_NEEDS], len(waiting), "more in the queue"),
        ("Failed", digest.failed, counts.failed, log),
        ("Finished", digest.finished, counts.finished, log),
        ("Decided", digest.decided, counts.decided, log),
        ("Spent", shares[:_MOST_SHARES], len(shares), "more"),
    )
    listed: list[Row] = []
    for heading, entries, count, rest in sections:
        if entries:
            listed += [Row((heading, "gap"))] * bool(listed) + [Row(heading, line=[(heading, "bold accent")])]
            listed += [Row((heading, _key(entry)), entry) for entry in entries]
        if count > len(entries):
            listed.append(Row((heading, "rest"), line=[(f"and {count - len(entries):,} {rest}", "muted")]))
    if shares and (unknown := [one_line(share.agent) for share in digest.spent.shares if not share.effort]):
        listed.append(Row("unknown", line=[(f"unknown for {listing(unknown, 3)}", "muted")]))
    return listed


def name_cells(listed: Sequence[Row]) -> int:
    return max((cell_len(person(row.entry.agent or "")) for row in listed if row.entry), default=0)


def entry_line(entry: Entry, now: float, names: int, width: int) -> Line:
    names = min(names, max(10, width // 6))
    if isinstance(entry, Need):
        return queue.need_line(entry, now, names, width)
    if isinstance(entry, Share):
        unknown = [] if effort.cost(entry.effort) else [("cost unknown", "muted")]
        return spread([(one_line(entry.agent), "teal")], joined([effort.spent(entry.effort), unknown]), width)
    event, task = entry.event, entry.task
    start = [(f"{datetime.fromtimestamp(event.time):%a %H:%M} ", "faint"), event_glyph(event), ("  ", "")]
    start += [*fit([(person(one_line(entry.agent)), "teal")], names), (f" #{task.id} " if task else " ", "muted")]
    if task and event.type in _FINISHES and task.status == "completed":
        state = "to merge · " * task.awaits_merge + "in part · " * (task.result == "partial_success")
        return spread([*start, (one_line(task.subject), "")], [(state, "warn"), (entry.changes, "muted")], width)
    is_mended = task and task.status == "completed" and event.type != DECISION
    later = "superseded" if entry.superseded else "completed since" if is_mended else ""
    subject = [(f" · {one_line(task.subject)}", "muted")] if task and task.subject != event.summary else []
    return spread([*start, (one_line(entry.words), ""), *subject], [(later, "muted")] if later else [], width)


def in_hand(entry: Entry | None, width: int, height: int) -> list[Line]:
    """Exactly that many lines, so that the list above keeps still."""
    words, facts = "", []
    if isinstance(entry, Need):
        words = entry.text
    elif isinstance(entry, Share):
        words = " · ".join(f"{count} {kind}" for kind, count in amounts.kinds(entry.effort).items())
    elif entry and entry.event.type in _FINISHES:
        words, facts = entry.words, _files(entry, width)
    elif entry:
        words = " ".join((entry.words, *(f"({why})" for why in [entry.event.data.get("reasoning")] if why)))
    room = height - 1 - len(facts)
    lines = wrapped(one_line(words, max(2, room * (width - 8))), width)[:room]
    return [[("─" * width, "faint")], *lines, *facts, *[[]] * height][:height]


def _files(item: Item, width: int) -> list[Line]:
    changes = item.task.changes if item.task else None
    if not changes or not changes.files:
        why = changes and (changes.unavailable or changes.missing)
        return [[(one_line(why), "warn")]] if why else []
    paths = [one_line(file.path) for file in changes.files[:20]]
    while len(paths) > 1 and cell_len(", ".join(paths)) > width - 20:
        paths.pop()
    rest = len(changes.files) - len(paths)
    return [[(", ".join(paths), "teal"), (f" and {counted(rest, 'other')}" if rest else "", "muted")]]


def _key(entry: Entry) -> Hashable:
    return entry.event.seq if isinstance(entry, Item) else entry[:2] if isinstance(entry, Need) else entry.agent
