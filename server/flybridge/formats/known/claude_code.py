"""One of Claude Code's task lists: `<id>.json`, in a folder under `~/.claude/tasks/`."""

from flybridge.formats.task_folders import task_folder

FORMAT = task_folder(
    "claude-code", "Claude Code", file_name=r"(\d+)\.json", places=(".claude/tasks", ".claude/tasks/*")
)
