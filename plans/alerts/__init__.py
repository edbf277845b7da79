"""Telling people what needs them and what has ended: by a webhook, by push, on an open page, and on their return."""
