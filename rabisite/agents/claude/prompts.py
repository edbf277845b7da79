"""What the user typed, in a prompt as Claude Code has stored it. Pure."""

import re

from rabisite.agents.shared import prompts

INTERRUPTION = "[Request interrupted"
PICTURES_COMMAND = "/rabisite:reply"  # See `plugin/pictures.js`.

_PREAMBLE = prompts.preamble_of(
    r"ide_\w+|system-reminder|task-notification|local-command-\w+|bash-std\w+|user-prompt-submit-hook"
)
_COMMAND_PART = re.compile(r"\s*<command-(name|message|args)>(.*?)</command-\1>", re.DOTALL)
_SHELL = re.compile(r"<bash-input>(.*)</bash-input>", re.DOTALL)
_WAKE = re.compile(r"<task-notification>.{0,300}?<system-reminder>\nrabisite: (.*)\n</system-reminder>", re.DOTALL)


def typed_in(prompt: str) -> str:
    """Empty if the user typed none of it."""
    text = prompts.without(_PREAMBLE, prompt)
    if text.startswith(INTERRUPTION):
        return ""
    if shell := _SHELL.fullmatch(text):
        return f"! {shell[1]}"
    return (_slash_command(text) or text).removeprefix(f"{PICTURES_COMMAND} ")


def woken_with(prompt: str) -> str:
    """The message in a prompt that a waking hook began. Transcripts from earlier releases have those."""
    if wrapped := _WAKE.match(prompt):
        return wrapped[1]
    return ""


def is_from_the_background(prompt: str) -> bool:
    """A subagent or a command has ended there."""
    return prompt.startswith("<task-notification>")


def is_local_command(prompt: str) -> bool:
    """Claude Code itself runs such a command, like /clear. One for the model begins with another tag."""
    return prompt.startswith("<command-name>")


def _slash_command(text: str) -> str:
    parts, start = {}, 0
    while part := _COMMAND_PART.match(text, start):
        parts[part[1]], start = part[2].strip(), part.end()
    if "name" not in parts:
        return ""
    return f"{parts['name']} {parts.get('args', '')}".strip()
