"""What the subcommands share: the board that they work on, and printing.

The core loads only once a board is opened, since a shell's prompt runs `status --short` in folders that have none.
"""

import json
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from flybridge.model.errors import FlybridgeError, InvalidError, StorageError
from flybridge.model.wording import escaped, inert, one_line, task_numbers
from flybridge.store.folder import Folder
from flybridge_tui.cli.stderr import remark, telling_on_stderr

if TYPE_CHECKING:
    from flybridge.store.store import Store

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
board_option = click.option(
    "--board", type=click.Path(path_type=Path), help="The board's folder, if not this project's."
)


def with_folder(command: Callable[..., None]) -> Callable[..., None]:
    """Add the `--board` option to a command, and pass the board's `Folder` as its first argument."""

    @board_option
    @wraps(command)
    def run(board: Path | None, **options: Any) -> None:
        with folder_of(board) as folder:
            command(folder, **options)

    return run


@contextmanager
def folder_of(board: Path | None) -> Iterator[Folder]:
    """Yield the board's folder. Inside the block, lock waits and long jobs are reported on stderr."""
    with telling_on_stderr():
        yield Folder.find(board or click.get_current_context().obj)


def with_store(command: Callable[..., None]) -> Callable[..., None]:
    """Add the `--board` option to a command, and pass an open `Store` as its first argument."""

    @with_folder
    @wraps(command)
    def run(folder: Folder, **options: Any) -> None:
        with opened(folder) as store:
            command(store, **options)

    return run


def folder_if_any(board: Path | None) -> Folder | None:
    """Return the board's folder, or None outside a project. A board that was named but is invalid still raises."""
    try:
        return Folder.find(board)
    except (InvalidError, OSError):
        if board:
            raise
        return None


@contextmanager
def opened(folder: Folder) -> Iterator["Store"]:
    """Open the board's store for a command. Urgent upkeep runs before and after, since no server may be running."""
    from flybridge.board.agents import presence
    from flybridge.board.task_state import hand_edits
    from flybridge.review import settings_trust
    from flybridge.sessions.wind_up import settle_pieces_if_any, wind_up_if_any
    from flybridge.store.store import Store
    from flybridge.upkeep import damage, interrupted, triggers
    from flybridge.wipes import watch

    params: dict[str, Any] = {}
    command_name = None
    if context := click.get_current_context(silent=True):
        params, command_name = context.params, context.info_name
    with Store(folder) as store:
        with suppress(StorageError):  # a board that takes no writes can still be read
            hand_edits.adopt_recent(store, params.get("task_id"), scan_up_to=2_000)
            presence.refresh(store)
            wind_up_if_any(store)
            damage.report_earlier_board(store)
            damage.report_slow_git(store)
            settings_trust.report(store)
            if not params.get("short"):  # `status --short` must be quick, since a shell's prompt waits for it
                _run_finish_requests(store)
                settle_pieces_if_any(store)
        try:
            interrupted.finish(store, merges_too=command_name != "merge")
        except (FlybridgeError, OSError) as error:
            remark(f"An interrupted undo, commit or merge cannot be finished yet. {error}")
        if not params.get("short"):
            with suppress(FlybridgeError, OSError):  # the upkeep reports it
                watch.catch_up(store)
        try:
            yield store
        finally:
            if store.wrote:  # a refusal may be logged too
                with suppress(StorageError):
                    triggers.run_due(store)
            damage.before_leaving(store)
            if above := store.board_above():
                click.echo(f"flybridge: {one_line(above, 2000)}", err=True)
        if store.log.trouble:
            remark(store.log.trouble)


def _run_finish_requests(store: "Store") -> None:
    """Finish the tasks whose files were edited to ask for that, if no server is there to do it."""
    from flybridge.review import finish_requests

    if (requests := finish_requests.due(store)) and finish_requests.has_no_server(store):
        if gated := [request.task_id or 0 for request in requests if request.data["status"] != "completed"]:
            remark(f"Finishing {task_numbers(gated)}, as an edit of the task's file asks. Any checks run first.")
        finish_requests.run_due(store)


def say(text: str = "") -> None:
    """Print text that may hold an agent's words, with its control characters removed."""
    click.echo(inert(text))


def section(title: str, text: str) -> None:
    """Print a title with the text indented below it. Print nothing if the text is empty."""
    if text:
        say(f"\n{title}\n{textwrap.indent(text, '  ')}")


def say_json(value: object, *, indent: int | None = 2) -> None:
    click.echo(escaped(json.dumps(value, ensure_ascii=False, indent=indent)))
