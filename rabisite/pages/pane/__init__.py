"""One session, task or plan, with all that the user needs to decide on it."""
