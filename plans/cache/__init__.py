"""The cache of a Manager's plans: filling it, keeping it current, and reading it."""
