"""Any other client of `rabisite mcp`. The site knows only its tool calls."""
