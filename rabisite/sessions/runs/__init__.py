"""Agents that the site runs itself. Each keeps its process for a while after a turn."""
