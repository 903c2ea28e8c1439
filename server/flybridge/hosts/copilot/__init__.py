"""GitHub Copilot CLI."""

from flybridge.hosts.host import SERVER, Host

HOST = Host("copilot", "Copilot CLI", tool_prefix=f"{SERVER}-", rank=5)
