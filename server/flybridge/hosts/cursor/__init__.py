"""Cursor, which gets the server only."""

from flybridge.hosts.host import Host, Slot


class Cursor(Host):
    name = "cursor"
    title = "Cursor"
    traces = ("~/.cursor", ".cursor")
    left_to_do = "Turn the flybridge server on in Cursor's MCP settings."
    starts_server_in_project = False

    def server_slots(self, checkout: str) -> list[Slot]:
        return [Slot(".cursor/mcp.json", "mcpServers")]


HOST = Cursor()
