"""Sessions of agents that have no bridge: they report through hooks, and take a prompt only while a hook runs."""
