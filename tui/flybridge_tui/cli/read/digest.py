"""`flybridge log --digest`."""

from datetime import datetime

from flybridge.board.queue.queue_items import pressing, ready_to_review
from flybridge.digest import last_viewed
from flybridge.digest import summary as digests
from flybridge.digest.summary import Item
from flybridge.evidence import refresh
from flybridge.model.errors import NotFoundError
from flybridge.model.wording import one_line
from flybridge.store.store import Store
from flybridge_tui.cli.base import say, section


def say_digest(store: Store, start: float | None) -> None:
    """Print the digest since `start`, or since the person last looked. Printing it does not count as a look."""
    if start is not None:
        look = last_viewed.at_time(store.read(), start)
    elif kept := last_viewed.kept(store):
        look = kept.last
    else:
        raise NotFoundError("You have not looked at this board in the dashboard yet. Say since when: --since 2h.")
    refresh.catch_up(store, thoroughly=True)
    digest = digests.since(store, look)
    counts = digest.counts
    bound = "≥ " if counts.at_least else ""
    say(
        f"Since {datetime.fromtimestamp(look.time):%Y-%m-%d %H:%M}: {bound}{counts.finished:,} finished, "
        f"{bound}{counts.failed:,} failed, {bound}{counts.decided:,} decided · {digest.cost}"
    )
    for title, count, lines in (
        ("Failed", counts.failed, [_line(item, item.words) for item in digest.failed]),
        ("Finished", counts.finished, [_finished_line(item) for item in digest.finished]),
        ("Decided", counts.decided, [_decision_line(item) for item in digest.decided]),
    ):
        if count != len(lines):
            title += f", the last {len(lines)}"
        section(title, "\n".join(lines))
    waits = (one_line(f"{need.kind} {need.agent or ''}: {need.text}") for need in pressing(digest.queue))
    section("Waits for you", "\n".join(waits))
    turns = (one_line(f"{turn.agent}: {turn.text}") for turn in ready_to_review(digest.queue))
    section("Ready to review", "\n".join(turns))


def _finished_line(item: Item) -> str:
    facts = ", ".join(filter(None, [item.changes, item.evidence]))
    return f"{_line(item, '')} ({facts})"


def _decision_line(item: Item) -> str:
    line = _line(item, item.words)
    if item.superseded:
        line += " (superseded)"
    return line


def _line(item: Item, words: str) -> str:
    task = f"#{item.task.id} {item.task.subject}" if item.task else ""
    what = ": ".join(one_line(part, 120) for part in (task, words) if part)
    return f"{datetime.fromtimestamp(item.event.time):%m-%d %H:%M}  {one_line(item.agent, 18):18} {what}"
