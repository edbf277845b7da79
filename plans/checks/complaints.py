"""What a failed command's output says in a few words. Pure."""

import re

_LENGTH = 200

# The summary of each test runner. A runner that counts files first, as jest does, is named by its line for tests.
_COUNTS = re.compile(
    r"""
    ^[ \t]*Tests:?[ \t]+(\d{1,6})\ failed                       # jest, vitest
    | ^[#ℹ]\ fail\ (\d{1,6})$                                   # node --test, TAP
    | ^=*\ ?(\d{1,6})\ failed\b.*\ in\ \d                       # pytest
    | ^test\ result:\ FAILED\.\ \d+\ passed;\ (\d{1,6})\ failed  # cargo
    | ^[ \t]*(\d{1,6})\ (?:failing|fail)$                       # mocha, bun
    | ^\d+\ (?:examples?|tests?),\ (\d{1,6})\ failures?\b       # rspec, mix
    | ^FAILED\ \((?:failures=(\d{1,6}))?(?:,\ )?(?:errors=(\d{1,6}))?  # unittest
    """,
    re.VERBOSE | re.MULTILINE,
)
_TROUBLE = re.compile(r"error|fail|not found|not recognized|no such", re.IGNORECASE)
_NOISE = re.compile(r"npm (error|ERR!) (A complete log|$)|\s*at ")


def failed_tests(output: str) -> int | None:
    """Of the last summary that counts any. None if there is no such summary."""
    counts = [sum(int(each) for each in found.groups() if each) for found in _COUNTS.finditer(output)]
    return next((each for each in reversed(counts) if each), None)


def line_of(output: str) -> str:
    """The last line that names trouble, or else the last. A command such as `pytest --maxfail=1` names none."""
    lines = [each for each in output.splitlines() if any(map(str.isalnum, each)) and not _NOISE.match(each)]
    troubled = [each for each in lines if _TROUBLE.search(each) and not each.startswith("$ ")]
    chosen = (troubled or lines or [""])[-1]
    return " ".join(chosen.split())[:_LENGTH]
