"""Setting Cursor up."""

from flybridge.hosts.cursor import HOST
from flybridge.hosts.host_setup import HostSetup, Slot


class CursorSetup(HostSetup):
    host = HOST
    install_folders = ("~/.cursor", ".cursor")
    manual_steps = "Turn the flybridge server on in Cursor's MCP settings."
    starts_server_in_project = False

    def server_slots(self, checkout: str) -> list[Slot]:
        return [Slot(".cursor/mcp.json", ("mcpServers",))]


SETUP = CursorSetup()
