"""Starting agents from the person's terminal: in tmux windows, or through a detached `flybridge run`."""

import time

from flybridge.board import scheduler_lease
from flybridge.model.errors import ConflictError
from flybridge.model.run import Order
from flybridge.runner import agent_start
from flybridge.store.store import Store
from flybridge_tui.terminal import tmux

_START_TIMEOUT_SECONDS = 30


def window_opener() -> agent_start.OpenWindow | None:
    """Return the function that opens a tmux window for an agent, or None outside tmux."""
    if tmux.own_pane():
        return tmux.open_window
    return None


def work_graph(store: Store, order: Order, *, in_window: bool) -> None:
    """Start `flybridge run --ready` as a detached process, and wait until the board shows that it has begun.

    Raises if the process exits or the time runs out before then.
    """
    since = store.read().history.last_seq
    words = ["run", "--ready", f"--board={store.folder.path}", f"--host={order.host}", f"--parallel={order.parallel}"]
    flags = {"--merge": bool(order.merge_into), "--no-worktree": not order.isolate, "--headless": not in_window}
    words += [flag for flag, is_set in flags.items() if is_set]
    if order.workflow_id is not None:
        words.append(f"--workflow={order.workflow_id}")
    process = agent_start.detach([*agent_start.PYTHON, "-c", "from flybridge_tui.cli import main; main()", *words])
    deadline = time.monotonic() + _START_TIMEOUT_SECONDS
    while True:
        is_too_late = process.returncode is not None or time.monotonic() > deadline
        if scheduler_lease.has_begun(store.read(), process.pid, since):
            return
        if is_too_late:
            raise ConflictError("The run did not begin. `flybridge run --ready` says why.")
        time.sleep(0.05)
