"""Gemini CLI."""

from flybridge.hosts.host import SERVER, Host

HOST = Host("gemini", "Gemini CLI", tool_prefix=f"mcp_{SERVER}_", rank=3)
