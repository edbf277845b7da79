"""A repository's set-up and check commands: running them for a task, and sending a failure back to its agent."""
