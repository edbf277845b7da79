"""What becomes of a task's branch: making it, reviewing it, merging it, and removing it."""
