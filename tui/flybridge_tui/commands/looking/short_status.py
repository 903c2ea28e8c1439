"""`flybridge status --short`. The line has only figures and our own words, since tmux and shells read markup in it."""

from collections import Counter
from contextlib import suppress

from flybridge.actions import traces
from flybridge.model.errors import FlybridgeError, StorageError
from flybridge.model.wording import counted
from flybridge.store.folder import Folder
from flybridge_tui.commands.base import say

_PATIENCE_SECONDS = 0.5


def print_short(here: Folder | None, *, everywhere: bool) -> None:
    """Nothing where there is no board. A board that cannot be read is counted, and is no error."""
    folders, counts = [here] if here else [], Counter[str]()
    if everywhere:
        from flybridge.actions.projects import Projects

        listed = Projects(here).read()
        folders = [one.folder for one in listed if not one.missing]
        counts["unread"] = len(listed) - len(folders)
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
    if not traces.of_a_board(folder):  # as for most prompts, which then wait for none of these imports
        return Counter()
    from flybridge.actions.agents import presence
    from flybridge.actions.mail.attention import needs
    from flybridge.store.store import Store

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
