"""Claude Code."""

from flybridge.hosts.host import SERVER, Host

HOST = Host("claude", "Claude Code", tool_prefix=f"mcp__{SERVER}__", rank=1)
