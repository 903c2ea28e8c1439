"""`flybridge status --short`. The line has only figures and our own words, since tmux and shells read markup in it."""

from collections import Counter

from flybridge.board.counts import counts_of
from flybridge.model.errors import FlybridgeError
from flybridge.model.wording import counted
from flybridge.store.folder import Folder
from flybridge_tui.cli.base import say


def print_short(here: Folder | None, *, everywhere: bool) -> None:
    """Print one line of counts, or nothing if there is no board. An unreadable board is counted, and is no error."""
    folders = [here] if here else []
    counts = Counter[str]()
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
    parts = []
    if waiting := counts["needs"]:
        verb = "needs" if waiting == 1 else "need"
        parts.append(f"{waiting} {verb} you")
    if counts["to_review"]:
        parts.append(f"{counts['to_review']} ready to review")
    if counts["unread"]:
        parts.append(f"{counted(counts['unread'], 'board')} not read")
    states = ("working", "waiting", "failed", "paused", "stopped", "idle")
    parts += [f"{counts[state]} {state}" for state in states if counts[state]]
    if counts["tasks"] and not everywhere:
        parts.append(f"{counts['finished']:,}/{counts['tasks']:,} done")
    if counts["boards"] or counts["unread"]:
        say(" · ".join(parts) or "no agents")
