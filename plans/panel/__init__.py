"""The plan panel: what it shows, and what a user can do from it."""
