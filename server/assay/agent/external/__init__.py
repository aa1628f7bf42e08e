"""Other people's programs: an agent in the loop's place, and MCP servers as tools."""
