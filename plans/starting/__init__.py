"""Tasks: plans that the site starts itself, at once or from a queue, and their worktrees."""
