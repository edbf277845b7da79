"""The title of a session that has no name of its own: the start of what its user first typed. Pure."""

import re

_LIMIT = 60
_READ_LIMIT = 200_000
# What editors and the agents put around the user's words. A tag that the user typed is none of these.
_ADDED = (
    r"ide_\w+|system-reminder|task-notification|local-command-\w+|command-message|bash-std\w+"
    r"|environment_context|user_instructions|turn_aborted|hook_prompt"
)
_PREAMBLE = re.compile(rf"\s*<({_ADDED})\b[^>]{{0,200}}>.*?(?:</\1>|\Z)", re.DOTALL)
_COMMAND_TAG = re.compile(r"</?command-(?:name|args)>")
_CODEXS_EDITOR, _CODEXS_REQUEST = "# Context from my IDE setup", "## My request for Codex:"
_NOT_TYPED = ("# AGENTS.md instructions", "[Request interrupted")


def of_prompt(prompt: str) -> str:
    """Empty if the user typed none of it."""
    text, start = prompt[:_READ_LIMIT], 0
    while preamble := _PREAMBLE.match(text, start):
        start = preamble.end()
    text = text[start:].lstrip()
    if text.startswith(_CODEXS_EDITOR):
        text = text.partition(_CODEXS_REQUEST)[2]
    if text.startswith(_NOT_TYPED):
        return ""
    line = " ".join(_COMMAND_TAG.sub(" ", text[: 10 * _LIMIT]).split())
    return line if len(line) <= _LIMIT else line[: _LIMIT - 1] + "…"
