"""`flybridge log --digest`."""

from datetime import datetime

from flybridge.digest import last_viewed
from flybridge.digest import summary as digests
from flybridge.digest.summary import Item
from flybridge.model.errors import NotFoundError
from flybridge.model.wording import one_line
from flybridge.store.store import Store
from flybridge_tui.cli.base import say, section


def say_digest(store: Store, start: float | None) -> None:
    """It does not count as a look."""
    if start is not None:
        look = last_viewed.at_time(store.read(), start)
    elif kept := last_viewed.kept(store):
        look = kept.last
    else:
        raise NotFoundError("You have not looked at this board in the dashboard yet. Say since when: --since 2h.")
    digest = digests.since(store, look)
    counts, bound = digest.counts, "≥ " * digest.counts.at_least
    say(
        f"Since {datetime.fromtimestamp(look.time):%Y-%m-%d %H:%M}: {bound}{counts.finished:,} finished, "
        f"{bound}{counts.failed:,} failed, {bound}{counts.decided:,} decided · {digest.cost}"
    )
    for title, count, lines in (
        ("Failed", counts.failed, [_line(item, item.words) for item in digest.failed]),
        ("Finished", counts.finished, [f"{_line(item, '')} ({item.changes})" for item in digest.finished]),
        (
            "Decided",
            counts.decided,
            [_line(item, item.words) + " (superseded)" * item.superseded for item in digest.decided],
        ),
    ):
        section(title if count == len(lines) else f"{title}, the last {len(lines)}", "\n".join(lines))
    waits = (one_line(f"{need.kind} {need.agent or ''}: {need.text}") for need in digest.needs)
    section("Waits for you", "\n".join(waits))


def _line(item: Item, words: str) -> str:
    task = f"#{item.task.id} {item.task.subject}" if item.task else ""
    what = ": ".join(one_line(part, 120) for part in (task, words) if part)
    return f"{datetime.fromtimestamp(item.event.time):%m-%d %H:%M}  {one_line(item.agent, 18):18} {what}"
