"""An agent that Flybridge has started on a task, and the person's order to start all ready tasks."""

from typing import Literal

from flybridge.model.record import Value
from flybridge.model.waits import Process

# After `crashed`, a retry may succeed. After `unfit`, any task would fail: the host is not logged in, or set-up broke.
Ending = Literal["done", "stopped", "gave_up", "crashed", "unfit"]

ALL_PAUSED = "all paused"  # the mark that stands from `pause all` until `resume all`
WHILE_PAUSED = "All is paused, so no task is started or merged until `flybridge resume all`."


class Run(Value):
    """Flybridge's running of one agent on one task. It stays on the agent afterwards, so that the session can be
    resumed.
    """

    task_id: int
    token: str  # marks its processes, and stands for the host's id until a hook gives that
    supervisor: Process  # starts the host, and finishes the task
    in_window: bool = False
    merge_into: str = ""  # the branch into which its work goes unasked, if there is one
    set_up: str | None = None  # a digest of what the set-up command changed, once that has run
    prompts: int = 0  # since the host was last started
    words: str | None = None  # the agent's closing message; None until its turn has ended
    reported_partial: bool = False  # in its last call of complete_task, whether or not that went through
    ending: Ending | None = None
    cause: str = ""  # why the run ended, or why its merge is left to the person


class Order(Value):
    """How the scheduler is to start ready tasks."""

    host: str
    isolate: bool = True
    merge_into: str = ""
    parallel: int = 1
    workflow_id: int | None = None


class Shift(Value):
    """A scheduler process, with the order that it carries out."""

    order: Order
    process: Process
    machine: str = ""
