"""Keeping a record of each turn, with a snapshot of the files where it begins, changes step and ends."""
