"""Setting VS Code up."""

import os

from platformdirs import user_config_dir

from flybridge.hosts.host_setup import HostSetup, Json, Slot
from flybridge.hosts.vscode import HOST


class VsCodeSetup(HostSetup):
    host = HOST
    install_folders = ("~/.vscode",)
    manual_steps = 'Run "MCP: List Servers" and start flybridge.'

    def server_slots(self, checkout: str) -> list[Slot]:
        users = os.path.join(user_config_dir("Code", appauthor=False, roaming=True), "User", "mcp.json")
        return [Slot(".vscode/mcp.json", ("servers",)), Slot(users, ("servers",), all_projects=True)]

    def server_entry(self, command: list[str]) -> Json:
        return {"type": "stdio"} | super().server_entry(command)


SETUP = VsCodeSetup()
