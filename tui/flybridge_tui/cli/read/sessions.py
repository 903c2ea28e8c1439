"""`flybridge sessions`: what a host's own transcript tells, with no board."""

from collections import Counter
from datetime import datetime
from pathlib import Path

import click

from flybridge.masking import masked
from flybridge.model import amounts
from flybridge.model.wording import counted, one_line
from flybridge.sessions import tested_events
from flybridge.sessions.costs.model_prices import PriceList
from flybridge.sessions.session_summary import SessionSummary
from flybridge.sessions.transcripts import session_files
from flybridge_tui.cli.base import folder_if_any, json_option, opened, say, say_json, section

_TEST_RUNS = 10


@click.command("sessions")
@click.option("--file", required=True, type=click.Path(path_type=Path), help="A transcript of any host.")
@json_option
@click.pass_obj
def sessions_command(board: Path | None, file: Path, as_json: bool) -> None:
    """Show a session's turns, tests and cost from its transcript."""
    sessions = session_files.sessions_in(file, _prices(board))
    if as_json:
        say_json([_document(session) for session in sessions])
        return
    for number, session in enumerate(sessions):
        if number:
            say()
        _print(session)


def _prices(board: Path | None) -> PriceList:
    """Return the bundled prices, with the person's own if this is run in a project."""
    if folder := folder_if_any(board):
        with opened(folder) as store:
            return PriceList(store.settings().prices)
    return PriceList()


def _document(session: SessionSummary) -> dict[str, object]:
    effort = session.effort
    tokens = cost = None
    if effort.tokens and not effort.drift:
        tokens = effort.tokens.by_kind()
        cost = effort.cost if effort.cost is not None else effort.cost_at_least
    return {
        "id": session.id,
        "host": session.host,
        "project": session.project or None,
        "title": masked(session.title) or None,
        "started": session.started,
        "tokens": tokens,
        "cost": cost,
        "partial": effort.partial or (tokens is not None and effort.cost is None),
        "drift": effort.drift or None,
        "turns": [{"time": turn.time, "subject": masked(turn.subject)} for turn in session.turns],
        "tests": [
            {"time": run.time, **tested_events.data_of(run), "command": masked(run.command)} for run in session.tests
        ],
        "stuck": [
            {"time": alert.time, "call": alert.call, "kind": alert.stuck.kind, "text": masked(alert.stuck.text)}
            for alert in session.alerts
        ],
    }


def _print(session: SessionSummary) -> None:
    say(masked(session.title) or "A session with no prompt")
    facts = [session.host, _moment(session.started, "%Y-%m-%d %H:%M"), one_line(session.project, 400)]
    say(" · ".join(filter(None, facts)))
    say(amounts.in_brief(session.effort))
    if session.effort.drift:
        say(f"{session.effort.drift}. A newer Flybridge may.")
    section("Turns", "\n".join(_line(turn.time, turn.subject) for turn in session.turns))
    runs = [_line(run.time, tested_events.summary_of(run)) for run in session.tests[-_TEST_RUNS:]]
    if len(session.tests) > _TEST_RUNS:
        results = Counter(run.result or "unknown" for run in session.tests)
        tally = ", ".join(f"{count:,} {result}" for result, count in results.most_common())
        runs.insert(0, f"{counted(len(session.tests), 'run')}: {tally}. The last {_TEST_RUNS}:")
    section("Tests", "\n".join(runs))
    section("Stuck", "\n".join(_line(alert.time, alert.stuck.text) for alert in session.alerts))


def _line(time: float | None, text: str) -> str:
    return f"{_moment(time, '%H:%M'):5}  {one_line(masked(text))}"


def _moment(time: float | None, form: str) -> str:
    if time is None:
        return ""
    return datetime.fromtimestamp(time).strftime(form)
