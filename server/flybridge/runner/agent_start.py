"""Claims a task for a new agent, and starts a supervisor process for that agent which outlives this process."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

from flybridge.board.caller import Caller
from flybridge.model.agent import Agent
from flybridge.model.errors import ConflictError, FlybridgeError
from flybridge.model.run import Order
from flybridge.runner import startable_hosts
from flybridge.runner.records import runs
from flybridge.store.live import processes, runtime_dir
from flybridge.store.store import Store

OpenWindow = Callable[[str, Sequence[str]], int]  # takes a window's name and a command, and returns the process id
PYTHON = (sys.executable, "-P")  # without -P, a module in the project could shadow one of ours


def start(person: Caller, task_id: int, order: Order, open_window: OpenWindow | None) -> Agent:
    folder = person.store.folder
    startable_hosts.refuse_unready(startable_hosts.named(order.host), folder, in_window=open_window is not None)
    agent = runs.begin(person, task_id, order, in_window=open_window is not None)
    assert agent.run
    token, command = agent.run.token, [*PYTHON, "-m", "flybridge.runner.supervisor", agent.run.token]
    try:
        # Pass the environment in a private file. A window would inherit tmux's, and anyone can read a command line.
        handover = {"board": str(folder.path), "cwd": str(folder.checkout), "agent": agent.name, "env": {**os.environ}}
        runtime_dir.leave_request(str(folder.path), token, handover)
        pid = _launch(agent.name, command, open_window)
        return runs.hand_to_supervisor(Caller.upkeep(person.store), agent.name, processes.described(pid))
    except (FlybridgeError, OSError) as error:
        runtime_dir.drop_request(token)
        cause = f"{agent.name} could not be started: {error}"
        with suppress(FlybridgeError):
            runs.end(Caller.upkeep(person.store), agent.name, "unfit", cause)
        raise ConflictError(cause) from error


def _launch(name: str, command: Sequence[str], open_window: OpenWindow | None) -> int:
    """Start the supervisor in a window or else in the background, and return its process id."""
    if open_window:
        return open_window(name, [*command, runtime_dir.folder()])
    return detach(command).pid


def account(store: Store, agent: Agent) -> str:
    """Return a sentence that tells the person which task a started agent is on, and where it runs."""
    assert agent.run
    task = store.read().task(agent.run.task_id)
    checkout = store.folder.checkout_of(task)
    place = "the main checkout"
    if checkout != store.folder.root:
        place = os.path.relpath(checkout, store.folder.root)
    how = "a tmux window of that name" if agent.run.in_window else "no terminal"
    verb = "is on"
    if runs.host_session_id(agent) and task.past_owners:
        verb = "goes on with"
    return f"{agent.name} {verb} #{task.id}, in {place}, with {how}."


def detach(command: Sequence[str]) -> subprocess.Popen[bytes]:
    """Start the command in the background, where neither Ctrl-C nor a closing terminal ends it."""
    nowhere = subprocess.DEVNULL
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    process = subprocess.Popen(
        command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True, creationflags=flags
    )
    threading.Thread(target=process.wait, daemon=True).start()
    return process
