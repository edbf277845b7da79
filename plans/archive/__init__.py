"""Leaving a session's files on its plan: what the user attached, and what the agent changed."""
