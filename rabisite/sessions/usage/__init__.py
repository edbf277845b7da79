"""Counting the tokens that sessions use, and estimating what they cost."""
