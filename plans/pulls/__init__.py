"""The pull request of a task's branch: opening it, following it, and finishing the task when it is merged."""
