"""The MCP server: identifies the caller, parses a tool's arguments and builds its reply."""
