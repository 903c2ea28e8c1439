"""VS Code, which gets the server only."""

import os
from typing import Any

from platformdirs import user_config_dir

from flybridge.hosts.host import Host, Slot


class VsCode(Host):
    name = "vscode"
    title = "VS Code"
    traces = ("~/.vscode",)
    left_to_do = 'Run "MCP: List Servers" and start flybridge.'

    @property
    def program(self) -> str:
        return "code"

    def server_slots(self, checkout: str) -> list[Slot]:
        own = os.path.join(user_config_dir("Code", appauthor=False, roaming=True), "User", "mcp.json")
        return [Slot(".vscode/mcp.json", "servers"), Slot(own, "servers", all_projects=True)]

    def server_entry(self, command: list[str]) -> dict[str, Any]:
        return {"type": "stdio"} | super().server_entry(command)


HOST = VsCode()
