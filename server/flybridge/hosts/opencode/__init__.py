"""OpenCode."""

from flybridge.hosts.host import SERVER, Host

HOST = Host("opencode", "OpenCode", tool_prefix=f"{SERVER}_", rank=4)
