"""A prompt or a command as the call to OpenCode's server that runs it. Pure."""

from collections.abc import Sequence

from rabisite.runtime.pictures import Picture
from rabisite.runtime.strings import Json
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.steering import Prompt, SlashCommand

COMPACT = "compact"


def choices_in(stored: Json) -> Json:
    """The agent and model of a session or a message, as a prompt names them.

    Without `agent`, a session in `plan` would go on as `build`, and edit files.
    """
    choices: Json = {}
    if agent := stored.get("agent"):
        choices["agent"] = agent
    if model := stored.get("model"):
        model_id = model.get("id") or model["modelID"]  # A message has "modelID".
        choices["model"] = {"providerID": model["providerID"], "modelID": model_id}
        if model.get("variant", "default") != "default":
            choices["variant"] = model["variant"]
    return choices


def call_for(prompt: Prompt, choices: Json, commands: Sequence[SlashCommand]) -> tuple[str, Json]:
    """The last word of the address, and what is posted there."""
    command = prompt.command
    if command is None:
        parts = [{"type": "text", "text": prompt.text}, *map(_part_of, prompt.pictures)]
        return "message", choices | {"parts": parts}
    if any(each.name == command.name for each in commands):
        body = choices | {"command": command.name, "arguments": command.arguments}
        if model := choices.get("model"):
            body["model"] = f"{model['providerID']}/{model['modelID']}"
        return "command", body
    if command.name != COMPACT or "model" not in choices:
        raise AgentError(Fault.NO_COMMAND)
    if command.arguments:
        raise AgentError(Fault.REFUSED, "/compact takes no arguments.")
    return "summarize", choices["model"]


def _part_of(picture: Picture) -> Json:
    return {
        "type": "file",
        "mime": picture.media_type,
        "filename": picture.name,
        "url": f"data:{picture.media_type};base64,{picture.data}",
    }
