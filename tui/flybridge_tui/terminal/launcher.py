"""What starting agents takes from the person's side: tmux windows, and a `flybridge run` that outlives its caller."""

import time

from flybridge.board import scheduler_lease
from flybridge.model.errors import ConflictError
from flybridge.model.run import Order
from flybridge.runner import agent_start
from flybridge.store.store import Store
from flybridge_tui.terminal import tmux

_PATIENCE_SECONDS = 30


def window_opener() -> agent_start.OpenWindow | None:
    return tmux.open_window if tmux.own_pane() else None


def work_graph(store: Store, order: Order, *, in_window: bool) -> None:
    """Returns once that process is seen to have begun."""
    since = store.read().history.last_seq
    words = ["run", "--ready", f"--board={store.folder.path}", f"--host={order.host}", f"--parallel={order.parallel}"]
    flags = {"--merge": bool(order.merge_into), "--no-worktree": not order.isolate, "--headless": not in_window}
    words += [flag for flag, is_set in flags.items() if is_set]
    words += [] if order.workflow_id is None else [f"--workflow={order.workflow_id}"]
    process = agent_start.detach([*agent_start.PYTHON, "-c", "from flybridge_tui.cli import main; main()", *words])
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        is_too_late = process.returncode is not None or time.monotonic() > deadline
        if scheduler_lease.has_begun(store.read(), process.pid, since):
            return
        if is_too_late:
            raise ConflictError("The run did not begin. `flybridge run --ready` says why.")
        time.sleep(0.05)
