"""`flybridge status --all`: the dashboard's overview, printed."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from flybridge.board.agents import presence
from flybridge.board.overview import overview
from flybridge.board.projects import Project, Projects
from flybridge.board.queue.queue_items import Need, urgency
from flybridge.digest.outcomes import Counts
from flybridge.model import amounts
from flybridge.model.errors import FlybridgeError, StorageError
from flybridge.model.wording import counted, one_line
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge_tui.cli.base import say, say_json
from flybridge_tui.cli.read.agents import cells, need_line, print_queue
from flybridge_tui.dashboard.state.glance import GlancePainter, Row, in_order, spent_by
from flybridge_tui.dashboard.state.picture import Picture

_PATIENCE_SECONDS = 2


class _Reading(NamedTuple):
    row: Row
    needs: list[tuple[Need, str]]  # each with its line
    document: dict[str, object]  # as `status --json` prints it


def print_projects(here: Folder | None, *, as_json: bool) -> None:
    with ThreadPoolExecutor(8) as pool:  # so that the waits for locked boards do not add up
        readings = {one.row.project: one for one in pool.map(_read, Projects(here).read())}
    rows = in_order([reading.row for reading in readings.values()])
    if as_json:
        return say_json([_document(readings[row.project]) for row in rows])
    if not rows:
        return say("No project yet. Run `flybridge init` in one. A board that you have is listed once it is next used.")
    totals = [counted(len(rows), "project"), counted(sum(len(row.agents) for row in rows), "agent")]
    if (spent := amounts.cost(spent_by(rows))) != amounts.UNKNOWN:
        totals.append(f"{spent} today")
    say(", ".join(totals) + "\n")
    names = [one_line(row.project.name) for row in rows]
    width = max(map(cells, names))
    for name, row in zip(names, rows, strict=True):
        say(f"{name}{' ' * (width - cells(name))}  {' · '.join(_facts(row))}")
    waiting = [
        (need, f"{one_line(project.name)}: {line}") for project, one in readings.items() for need, line in one.needs
    ]
    return print_queue(sorted(waiting, key=lambda entry: urgency(entry[0])))


def _read(project: Project) -> _Reading:
    if project.missing:
        return _Reading(Row(project, Picture()), [], {})
    try:
        with Store(project.folder, patience=_PATIENCE_SECONDS) as store:
            with suppress(StorageError):  # a board that takes no writes can still be read
                presence.refresh(store)
            glance, board = GlancePainter(store).paint(), store.read()
            lines = [(need, need_line(board, need)) for need in glance.queue]
            return _Reading(Row(project, glance), lines, overview(board).model_dump())
    except (FlybridgeError, OSError) as error:
        return _Reading(Row(project, Picture(trouble=str(error))), [], {})


def _document(reading: _Reading) -> dict[str, object]:
    project, picture = reading.row
    cost = None
    if picture.spent_today and not picture.spent_today.partial:
        cost = picture.spent_today.cost
    return {
        "project": project.name,
        "root": str(project.folder.root),
        "board": str(project.folder.path),
        "trouble": project.missing or picture.trouble or None,
        "cost": cost,
    } | reading.document


def _facts(row: Row) -> list[str]:
    """Return the parts of a project's line, or only the reason why its board could not be read."""
    if not (glance := row.glance):
        if row.project.missing:
            return [one_line(f"{row.trouble} ({row.project.folder.root})", 2000)]
        return [one_line(row.trouble, 2000)]
    facts = []
    if waiting := len(glance.needs):
        verb = "needs" if waiting == 1 else "need"
        facts.append(f"{waiting} {verb} you")
    if glance.to_review:
        facts.append(f"{len(glance.to_review)} ready to review")
    states = Counter(agent.state for agent in row.agents)
    facts.append(", ".join(f"{count} {state}" for state, count in states.most_common()) or "no agents")
    if glance.tally.total:
        facts.append(f"{glance.tally.finished:,}/{glance.tally.total:,} done")
    if glance.agent_tree.nodes or glance.spent_today:
        cost = amounts.cost(glance.spent_today)
        if cost == amounts.UNKNOWN:
            facts.append(f"cost {cost}")
        else:
            facts.append(f"{cost} today")
    since = glance.news or Counts()
    bound = "≥ " if since.at_least else ""
    counts = {"finished": since.finished, "failed": since.failed, "decided": since.decided}
    if news := [f"{bound}{count:,} {word}" for word, count in counts.items() if count]:
        facts.append(f"since you looked: {', '.join(news)}")
    if trouble := one_line(row.trouble, 2000):
        facts.append(trouble)
    return facts
