"""What an alert keeps of a wipe. The lines themselves stay in the checkout's journal of versions."""

from typing import Literal

from flybridge.model.record import Value

NAME_PREFIX = "wipe-"  # as in wipe-3, which is the wipe of alert 3


class Wipe(Value):
    checkout: str = ""  # as in a task's `worktree`
    machine: str = ""
    summary: str = ""  # such as "41 lines by api, in 3 files"
    owners: tuple[str, ...] = ()  # the agents whose changes it removed
    task_ids: tuple[int, ...] = ()  # that they held
    state: Literal["gone", "restored", "back"] = "gone"  # "back" if the lines have returned in some other way
    change: str = ""  # the id of its last restore, or of what took that back
