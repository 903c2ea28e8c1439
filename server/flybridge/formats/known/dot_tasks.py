"""A `.tasks/` folder: `task_<id>.json`."""

from flybridge.formats.task_folders import task_folder

FORMAT = task_folder("dot-tasks", "a .tasks folder", file_name=r"task_(.+)\.json", places=(".tasks",))
