"""A text that a command takes as an argument, or from its input."""

import sys

from rabisite.runtime.datadir import StartError


def of(argument: str) -> str:
    """`-` stands for the input."""
    if argument != "-":
        return checked(argument)
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise StartError("The input is not UTF-8.") from None


def checked(argument: str) -> str:
    try:
        argument.encode()
    except UnicodeEncodeError:
        raise StartError(f"{argument[:40]!r} is not UTF-8.") from None
    return argument
