"""`flybridge log`."""

from datetime import datetime

import click

from flybridge.board.agents import presence
from flybridge.model.agent import HUMAN
from flybridge.model.errors import InvalidError
from flybridge.model.event import Event
from flybridge.model.event_types import EVENT_TYPES, no_such_type
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge_tui.cli.base import json_option, say, say_json, with_store
from flybridge_tui.cli.completion import task_ids
from flybridge_tui.cli.moments import moment_of

_PAGE = 2_000


@click.command("log")
@click.option("--follow", "-f", is_flag=True, help="Keep printing events as they happen.")
@click.option("--task", "task_id", shell_complete=task_ids, help="Only this task's events.")
@click.option("--type", "types", multiple=True, help="Only this type, such as task.completed. Repeatable.")
@click.option("--actor", help="Only this agent's events, or human's.")
@click.option(
    "--after", type=int, default=0, metavar="SEQ", shell_complete=task_ids, help="Only events after this one."
)
@click.option("--since", metavar="WHEN", help='Only from then on: 2h, 3d, yesterday, "2026-12-28 14:00". Local time.')
@click.option("--digest", is_flag=True, help="Sum up instead, since WHEN or else since you last looked.")
@click.option("--last", "-n", type=click.IntRange(0), help="Start with only the last few.")
@json_option
@with_store
def log_command(
    store: Store,
    follow: bool,
    task_id: str | None,
    types: tuple[str, ...],
    actor: str | None,
    after: int,
    since: str | None,
    digest: bool,
    last: int | None,
    as_json: bool,
) -> None:
    """Print the events, oldest first. With --json, one object a line."""
    if unknown := [name for name in types if name not in EVENT_TYPES]:
        raise click.UsageError(no_such_type(unknown[0]))
    try:
        start = None if since is None else moment_of(since, store.now())
    except InvalidError as error:
        raise click.UsageError(f"--since: {error}") from error
    if digest:
        if follow or task_id or types or actor or after or last is not None or as_json:
            raise click.UsageError("--digest goes only with --since.")
        from flybridge_tui.cli.read.digest import say_digest

        return say_digest(store, start)
    if start is not None:
        after = max(after, store.read().history.last_seq_before(start))
    only = None if task_id is None else store.read().task(task_id).id
    actor = actor and _actor_name(store.read(), actor, may_join=follow)
    while True:
        board = store.read()
        end, newest = board.head().end, board.history.last_seq
        events = board.history.events(
            types=types, task_id=only, actor=actor, after=after, until=newest, first=_PAGE, last=last
        )
        for event in events:
            if as_json:
                say_json(event._asdict(), indent=None)
            else:
                say(event_line(event))
        after = max(after, newest)
        if last is None and len(events) == _PAGE:  # another page may follow
            after = events[-1].seq
        last = None
        if after >= newest:
            if not follow:
                return None
            if not store.log.wait(end, 1):
                presence.refresh(store)  # when the last server has died, nobody else is there to notice


def _actor_name(board: Board, name: str, *, may_join: bool) -> str:
    """Return the name under which the log has this actor's events.

    Raises for an unknown agent, unless `may_join` says that it could still appear.
    """
    if name == HUMAN or board.history.events(actor=name, last=1) or (may_join and not board.find_agent(name)):
        return name
    return board.agent(name).name


def event_line(event: Event) -> str:
    task = "" if event.task_id is None else f"#{event.task_id} "
    time = datetime.fromtimestamp(event.time)
    return f"{time:%Y-%m-%d %H:%M:%S}  {event.type:20} {event.actor:12} {task}{event.summary}"
