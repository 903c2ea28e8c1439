"""Claiming a task for a new agent, and giving that a supervisor which outlives this process."""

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

OpenWindow = Callable[[str, Sequence[str]], int]  # from a name and a command to its process id
PYTHON = (sys.executable, "-P")  # or a module in the project could stand in for one of ours


def start(person: Caller, task_id: int, order: Order, open_window: OpenWindow | None) -> Agent:
    folder = person.store.folder
    startable_hosts.refuse_unready(startable_hosts.named(order.host), folder, in_window=open_window is not None)
    agent = runs.begin(person, task_id, order, in_window=open_window is not None)
    assert agent.run
    token, command = agent.run.token, [*PYTHON, "-m", "flybridge.runner.supervisor", agent.run.token]
    try:
        # A window gets tmux's environment, not the person's, and anyone can read a command line.
        handover = {"board": str(folder.path), "cwd": str(folder.checkout), "agent": agent.name, "env": {**os.environ}}
        runtime_dir.leave_request(str(folder.path), token, handover)
        pid = open_window(agent.name, [*command, runtime_dir.folder()]) if open_window else detach(command).pid
        return runs.hand_to_supervisor(Caller.upkeep(person.store), agent.name, processes.described(pid))
    except (FlybridgeError, OSError) as error:
        runtime_dir.drop_request(token)
        cause = f"{agent.name} could not be started: {error}"
        with suppress(FlybridgeError):
            runs.end(Caller.upkeep(person.store), agent.name, "unfit", cause)
        raise ConflictError(cause) from error


def account(store: Store, agent: Agent) -> str:
    assert agent.run
    task = store.read().task(agent.run.task_id)
    checkout = store.folder.checkout_of(task)
    place = os.path.relpath(checkout, store.folder.root) if checkout != store.folder.root else "the main checkout"
    how = "a tmux window of that name" if agent.run.in_window else "no terminal"
    verb = "goes on with" if runs.session_of(agent) and task.past_owners else "is on"
    return f"{agent.name} {verb} #{task.id}, in {place}, with {how}."


def detach(command: Sequence[str]) -> subprocess.Popen[bytes]:
    """Neither Ctrl-C nor a terminal that closes reaches it."""
    nowhere = subprocess.DEVNULL
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    process = subprocess.Popen(
        command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True, creationflags=flags
    )
    threading.Thread(target=process.wait, daemon=True).start()
    return process
