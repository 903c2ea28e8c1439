"""Codex."""

from flybridge.hosts.host import SERVER, Host

HOST = Host("codex", "Codex", tool_prefix=f"mcp__{SERVER}__", rank=2)
