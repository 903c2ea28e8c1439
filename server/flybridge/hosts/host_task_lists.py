"""What a host's `task_lists.py` provides, as `TASK_LISTS`, if `flybridge import` can read the host's own task lists."""

from typing import NamedTuple


class HostTaskLists(NamedTuple):
    """Where a host keeps its task lists. Each list is a folder with one JSON file per task."""

    format_name: str  # stored with each imported task, so it must never change
    file_name: str  # a regular expression for a task's file, whose one group is the task's id
    places: tuple[str, ...]  # glob patterns for the lists' folders
