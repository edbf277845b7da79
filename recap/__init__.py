"""Recaps: where a session stands, for a user who comes back to it."""
