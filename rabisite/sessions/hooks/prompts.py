"""What the user typed, in a prompt as an agent has stored it. Pure."""

import re

_TITLE_LIMIT = 60
# What editors and the agents put ahead of the user's words. A tag that the user typed is none of these.
_ADDED = (
    r"ide_\w+|system-reminder|task-notification|local-command-\w+|bash-std\w+|user-prompt-submit-hook"
    r"|environment_context|user_instructions|turn_aborted|hook_prompt|subagent_notification|user_shell_command"
)
_PREAMBLE = re.compile(rf"\s*<({_ADDED})(?:\s[^>]{{0,200}})?>.*?(?:</\1>|\Z)", re.DOTALL)
_COMMAND_PART = re.compile(r"\s*<command-(name|message|args)>(.*?)</command-\1>", re.DOTALL)
_SHELL = re.compile(r"<bash-input>(.*)</bash-input>", re.DOTALL)
_CODEXS_EDITOR, _CODEXS_REQUEST = "# Context from my IDE setup", "## My request for Codex:"
INTERRUPTION = "[Request interrupted"
_NOT_TYPED = ("# AGENTS.md instructions", INTERRUPTION)


def typed_in(prompt: str) -> str:
    """Empty if the user typed none of it."""
    start = 0
    while preamble := _PREAMBLE.match(prompt, start):
        start = preamble.end()
    text = prompt[start:].strip()
    if text.startswith(_CODEXS_EDITOR):
        return text.partition(_CODEXS_REQUEST)[2].strip()
    if text.startswith(_NOT_TYPED):
        return ""
    if shell := _SHELL.fullmatch(text):
        return f"! {shell[1]}"
    return _slash_command(text) or text


def is_local_command(prompt: str) -> bool:
    """Claude Code itself runs such a command, like /clear. One for the model begins with another tag."""
    return prompt.startswith("<command-name>")


def title_of(prompt: str) -> str:
    """For a session or a turn that has no name of its own."""
    return shortened(typed_in(prompt))


def shortened(typed: str) -> str:
    line = " ".join(typed[: 10 * _TITLE_LIMIT].split())
    return line if len(line) <= _TITLE_LIMIT else line[: _TITLE_LIMIT - 1] + "…"


def _slash_command(text: str) -> str:
    parts, start = {}, 0
    while part := _COMMAND_PART.match(text, start):
        parts[part[1]], start = part[2].strip(), part.end()
    return f"{parts['name']} {parts.get('args', '')}".strip() if "name" in parts else ""
