"""What a person gives a session at its keyboard, in one shape for every agent. Pure."""

from rabisite.manager import wire
from rabisite.runtime.pictures import Picture


class SlashCommand(wire.Wire, frozen=True):
    """A command that a session can run, as the reply box offers it."""

    name: str  # without the slash
    description: str = ""


class CommandCall(wire.Wire, frozen=True):
    name: str
    arguments: str = ""


class Prompt(wire.Wire, frozen=True):
    """The user's own message. With a `command`, the agent runs that instead."""

    text: str
    delivery_id: str = ""
    pictures: tuple[Picture, ...] = ()
    command: CommandCall | None = None
    is_urgent: bool = False  # It enters a running turn, after the tool call under way.
