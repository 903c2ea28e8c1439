"""`python -m flybridge.runner.supervisor TOKEN [FOLDER]`: the process that supervises one started agent."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from flybridge.board.caller import Caller
from flybridge.hosts import registry
from flybridge.model.errors import FlybridgeError
from flybridge.repo.git_process import INHERITED
from flybridge.runner.records import runs
from flybridge.runner.task_runner import RunEndedError, TaskRunner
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
            _handle_signals(_interrupt)
            runs.hand_to_supervisor(upkeep, name, processes.described(os.getpid()))
            TaskRunner(store, name, token).run()
        except RunEndedError as over:
            ending = over
        except (FlybridgeError, OSError) as error:
            ending = RunEndedError("unfit", str(error))
        except Exception as fault:
            error_log.record(store.folder.path, "supervisor", fault)
            ending = RunEndedError("unfit", f"Flybridge's supervisor failed: {fault!r}. Run `flybridge doctor`.")
        _handle_signals(signal.SIG_IGN)
        # After finished work, end only the processes in worktrees: a build daemon elsewhere may serve other agents.
        only_in = store.folder.worktrees if ending.ending == "done" else None
        processes.end_marked({token}, only_in)
        with suppress(FlybridgeError):  # if this fails, another process's upkeep will notice that this one is gone
            if (run := store.read().agent(name).run) and run.token == token:
                runs.end(upkeep, name, ending.ending, ending.cause)
            triggers.run_due(store)


def _take_environment(person: dict[str, str], *, in_window: bool) -> None:
    """Replace this process's environment with the person's, keeping the window's own terminal variables.

    Variables set by a git hook or by an agent session, from which the person may have run the command, are dropped.
    """
    window = {name: os.environ[name] for name in _OF_THE_WINDOW if in_window and name in os.environ}
    marks = [name for launcher in registry.launchers().values() for name in launcher.session_variables]
    dropped = (*INHERITED, *marks, TOKEN_VARIABLE, UNATTENDED_VARIABLE, "COLUMNS", "LINES")
    os.environ.clear()
    os.environ.update({name: value for name, value in person.items() if name not in dropped} | window)


def _handle_signals(handler: "signal._HANDLER") -> None:
    for each in signal.Signals:
        if each.name in ("SIGHUP", "SIGINT", "SIGTERM"):
            signal.signal(each, handler)


def _interrupt(number: int, _: object) -> NoReturn:
    _handle_signals(signal.SIG_IGN)
    name = signal.Signals(number).name
    causes = {"SIGHUP": "its window was closed", "SIGINT": "Ctrl-C was pressed in its window"}
    if name in causes:
        raise RunEndedError("stopped", causes[name])
    raise RunEndedError("crashed", f"its supervisor got {name}")


if __name__ == "__main__":
    main(*sys.argv[1:])
