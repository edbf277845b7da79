"""A folder for each agent, with all that is known about it."""
