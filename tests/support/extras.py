"""The marks of tests that need more than the README's test command installs."""

import importlib.util

# By mark: the extra, and one module that it brings.
EXTRAS = {
    "clients": ("clients", "claude_agent_sdk"),
    "dsh": ("dsh", "deepseek_harness_runtime"),
    "engines": ("speech", "piper"),
    "team": ("team", "psycopg"),
}


def lacking(test):
    """The extras that this test needs and that are not installed."""
    needed = [EXTRAS[mark.name] for mark in test.iter_markers() if mark.name in EXTRAS]
    return sorted({extra for extra, module in needed if not importlib.util.find_spec(module)})
