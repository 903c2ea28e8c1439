"""`python -m flybridge.runner.supervisor TOKEN [FOLDER]`: the process that sees one started agent's task through."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from flybridge.board.caller import Caller
from flybridge.model.errors import FlybridgeError
from flybridge.repo.git_process import INHERITED
from flybridge.runner import startable_hosts
from flybridge.runner.records import runs
from flybridge.runner.task_runner import OverError, TaskRunner
from flybridge.store import error_log
from flybridge.store.folder import Folder
from flybridge.store.live import processes, runtime_dir
from flybridge.store.location import TOKEN_VARIABLE, UNATTENDED_VARIABLE
from flybridge.store.store import Store
from flybridge.upkeep import triggers
from flybridge.upkeep.background import BackgroundUpkeep

_OF_THE_WINDOW = ("TERM", "TMUX", "TMUX_PANE")


def main(token: str, place: str = "") -> None:
    handover = runtime_dir.take_request(place or runtime_dir.folder(), token)
    assert isinstance(handover, dict)
    _take_environment(handover["env"], in_window=bool(place))
    error_log.record_uncaught(Path(handover["board"]), "supervisor")
    with Store(Folder.find(handover["board"], handover["cwd"])) as store, BackgroundUpkeep(store):
        name, upkeep = handover["agent"], Caller.upkeep(store)
        try:
            _heed_signals(_interrupt)
            runs.hand_to_supervisor(upkeep, name, processes.described(os.getpid()))
            TaskRunner(store, name, token).run()
        except OverError as over:
            ending = over
        except (FlybridgeError, OSError) as error:
            ending = OverError("unfit", str(error))
        except Exception as fault:
            error_log.record(store.folder.path, "supervisor", fault)
            ending = OverError("unfit", f"Flybridge's supervisor failed: {fault!r}. Run `flybridge doctor`.")
        _heed_signals(signal.SIG_IGN)
        # After finished work, what runs elsewhere is spared: a build's daemon may serve other agents.
        processes.end_marked({token}, store.folder.worktrees if ending.ending == "done" else None)
        with suppress(FlybridgeError):  # the upkeep of any other process then finds this one gone
            if (run := store.read().agent(name).run) and run.token == token:
                runs.end(upkeep, name, ending.ending, ending.cause)
            triggers.run_due(store)


def _take_environment(person: dict[str, str], *, in_window: bool) -> None:
    """The person's, without the marks of a git hook or of a session from which they may have called."""
    window = {name: os.environ[name] for name in _OF_THE_WINDOW if in_window and name in os.environ}
    marks = [name for host in startable_hosts.startable().values() for name in host.session_variables]
    dropped = (*INHERITED, *marks, TOKEN_VARIABLE, UNATTENDED_VARIABLE, "COLUMNS", "LINES")
    os.environ.clear()
    os.environ.update({name: value for name, value in person.items() if name not in dropped} | window)


def _heed_signals(handler: "signal._HANDLER") -> None:
    for each in signal.Signals:
        if each.name in ("SIGHUP", "SIGINT", "SIGTERM"):
            signal.signal(each, handler)


def _interrupt(number: int, _: object) -> NoReturn:
    _heed_signals(signal.SIG_IGN)
    name = signal.Signals(number).name
    causes = {"SIGHUP": "its window was closed", "SIGINT": "Ctrl-C was pressed in its window"}
    raise OverError("stopped" if name in causes else "crashed", causes.get(name, f"its supervisor got {name}"))


if __name__ == "__main__":
    main(*sys.argv[1:])
