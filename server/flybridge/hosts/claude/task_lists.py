"""Claude Code's own task lists: `<id>.json`, in a folder under `~/.claude/tasks/`."""

from flybridge.hosts.host_task_lists import HostTaskLists

TASK_LISTS = HostTaskLists("claude-code", file_name=r"(\d+)\.json", places=(".claude/tasks", ".claude/tasks/*"))
