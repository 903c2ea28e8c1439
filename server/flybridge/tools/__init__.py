"""The MCP server: who is calling, what the arguments mean, and the shape of a reply."""
