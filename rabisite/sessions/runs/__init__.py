"""Agents that the site runs itself, with one process for each turn."""
