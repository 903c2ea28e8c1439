"""`flybridge status --short`. The line has only figures and our own words, since tmux and shells read markup in it."""

from collections import Counter

from flybridge.board.counts import counts_of
from flybridge.model.errors import FlybridgeError
from flybridge.model.wording import counted
from flybridge.store.folder import Folder
from flybridge_tui.cli.base import say


def print_short(here: Folder | None, *, everywhere: bool) -> None:
    """Nothing where there is no board. A board that cannot be read is counted, and is no error."""
    folders, counts = [here] if here else [], Counter[str]()
    if everywhere:
        from flybridge.board.projects import Projects

        listed = Projects(here).read()
        folders = [one.folder for one in listed if not one.missing]
        counts["unread"] = len(listed) - len(folders)
    for folder in folders:
        try:
            counts.update(counts_of(folder))
        except (FlybridgeError, OSError):
            counts["unread"] += 1
    waiting, states = counts["needs"], ("working", "waiting", "failed", "paused", "stopped", "idle")
    parts = [
        f"{waiting} need{'s' * (waiting == 1)} you" * bool(waiting),
        f"{counted(counts['unread'], 'board')} not read" * bool(counts["unread"]),
        *(f"{counts[state]} {state}" for state in states if counts[state]),
        f"{counts['finished']:,}/{counts['tasks']:,} done" * bool(counts["tasks"] and not everywhere),
    ]
    if counts["boards"] or counts["unread"]:
        say(" · ".join(filter(None, parts)) or "no agents")
