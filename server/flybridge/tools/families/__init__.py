"""The MCP tools, one module per family. A tool parses, calls an action and shapes the reply."""
