#!/usr/bin/env python
"""Django's own commands, on the same data as the `rabisite` command."""

from rabisite.cli import manage

if __name__ == "__main__":
    manage()
