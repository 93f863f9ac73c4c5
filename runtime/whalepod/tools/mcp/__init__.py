"""MCP servers as tools. Only `connection`, `stdio` and `http` import the SDK, which takes a second."""
