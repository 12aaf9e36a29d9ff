"""The user's own HTTP and MCP tools."""
