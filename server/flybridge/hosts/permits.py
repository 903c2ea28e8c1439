"""Which of our tools `init` lets agents call with no prompt from the host."""

ASKING = ("delete_task", "clear_all_tasks", "clear_conversation_log")
# These are routine too. But they replace what is there or run checks, so a host that goes by the MCP hints would ask.
HINTED_AS_RISKY = ("split_tasks", "update_task", "update_task_files", "verify_task", "complete_task", "task_update")
ROUTINE = (
    *("plan_task", "analyze_task", "reflect_task", "start_workflow", "start_task", "execute_task", "complete_workflow"),
    *("list_tasks", "get_task_detail", "query_task", "get_context", "list_conversation_log"),
    *("log_decision", "log_issue", "log_milestone", "register_agent", "send_message", "read_inbox", "ask_human"),
    *("task_create", "task_get", "task_list"),
    *HINTED_AS_RISKY,
)
# A host permits a tool whatever its arguments, so split_tasks must not be a way around the prompt for removing.
ENVIRONMENT = {"FLYBRIDGE_SPLIT_REMOVES": "no"}
