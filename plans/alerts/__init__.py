"""Telling the user through a webhook that something needs them."""
