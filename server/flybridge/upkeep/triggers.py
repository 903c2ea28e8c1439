"""Running the `[on]` commands: once per event, by whichever process claims the event first."""

from typing import Final

from pydantic_core import to_json

from flybridge.board.caller import Caller, transactional
from flybridge.model.event import Event
from flybridge.model.record import Mark
from flybridge.repo.commands import run_command
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction
from flybridge.store.user.trust import read_approval

COMMANDS_RUN = "[on] commands run"
_TIMEOUT_SECONDS = 60
_FAILED: Final = "trigger.failed"


def run_due(store: Store) -> None:
    """Run the approved `[on]` command for each event that no process has claimed yet.

    An event is claimed before its command runs, so a crash in between skips the command and never repeats it.
    """
    if not (wanted := store.settings().on) or not store.exists() or store.read_only:
        return
    approval = read_approval(store.folder.root)
    commands = {type: command for type, command in wanted.items() if approval.commands.get(f"on.{type}") == command}
    caller = Caller.upkeep(store)
    while commands and _next(store.read(), commands, approval.seq):  # a read costs less than a claim
        if (event := _claim(caller, commands, approval.seq)) is None:
            return
        stdin = to_json(event._asdict()).decode() + "\n"
        done = run_command(commands[event.type], store.folder.root, _TIMEOUT_SECONDS, stdin=stdin)
        if done.exit_code != 0 and event.type != _FAILED:
            _log_failure(caller, event, done.exit_code, done.tail)


def _next(board: Board, commands: dict[str, str], since: int) -> Event | None:
    """Return the first unclaimed event after number `since` that has a command."""
    return next(iter(board.history.events(types=commands, after=max(since, board.mark(COMMANDS_RUN)), first=1)), None)


@transactional
def _claim(tx: Transaction, commands: dict[str, str], since: int) -> Event | None:
    """Return the next event after `since` that has an `[on]` command, and mark it so that no other process runs it.

    Return None if no such event is left.
    """
    if event := _next(tx, commands, since):
        tx.put(Mark(name=COMMANDS_RUN, seq=event.seq))
    return event


@transactional
def _log_failure(tx: Transaction, event: Event, exit_code: int | None, output: str) -> None:
    how = "timed out" if exit_code is None else f"failed with exit {exit_code}"
    tx.emit(_FAILED, f"the [on] command for {event.type} {how}", event=event.seq, output=output)
