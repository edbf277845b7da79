"""The programs that other agents run: `rabisite hook` and `rabisite mcp`. They load no Django, and ask the site."""
