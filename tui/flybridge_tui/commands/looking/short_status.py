"""`flybridge status --short`. The line has only figures and our own words, since tmux and shells read markup in it."""

from collections import Counter
from contextlib import suppress

from flybridge.actions.agents import presence
from flybridge.actions.mail.attention import needs
from flybridge.actions.projects import Projects
from flybridge.model.errors import FlybridgeError, StorageError
from flybridge.model.wording import counted
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge_tui.commands.base import say

_PATIENCE_SECONDS = 0.5


def print_short(here: Folder | None, *, everywhere: bool) -> None:
    """Nothing where there is no board. A board that cannot be read is counted, and is no error."""
    listed = Projects(here).read() if everywhere else []
    folders = [one.folder for one in listed if not one.missing] if everywhere else [here] if here else []
    counts = Counter(unread=len(listed) - len(folders) if everywhere else 0)
    for folder in folders:
        try:
            counts.update(_counts(folder))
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


def _counts(folder: Folder) -> Counter[str]:
    with Store(folder, patience=_PATIENCE_SECONDS) as store:
        if not (store.exists() or store.was_deleted()):
            return Counter()
        with suppress(StorageError):  # a board that takes no writes can still be read
            presence.refresh(store)
        board = store.read()
        tally = board.tally()
        counts = Counter[str](agent.state for agent in board.agents())
        counts.update(boards=1, needs=len(needs(board)), tasks=tally.total, finished=tally.finished)
        counts["unread"] = bool(store.log.trouble)
        return counts
