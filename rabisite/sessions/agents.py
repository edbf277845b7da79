"""What the core knows of an agent. Each has a folder in `rabisite/agents/`, with one subclass.

An agent whose sessions are files and processes extends `LocalAgent`.
One that is reached over a connection extends `Driver` as well as this.
"""

from typing import ClassVar

from rabisite.sessions.errors import Fault

_registered: dict[str, "Agent"] = {}


class Agent:
    key: ClassVar[str]  # It is stored, so it never changes.
    name: ClassVar[str]
    refusal: ClassVar[Fault] = Fault.ASLEEP  # for whatever it cannot do
    question_tool: ClassVar[str] = ""  # with which its model asks the user

    # It says when its sessions are working.
    reports_state: ClassVar[bool] = True
    # The site can see whether the model got a message, and how its turn ended.
    can_trace: ClassVar[bool] = True
    can_read_transcript: ClassVar[bool] = True
    # The site can read the folders in which its sessions work, if they are on this machine.
    has_folders: ClassVar[bool] = True
    # Rabi can send to its sessions too.
    is_reached_by_managers: ClassVar[bool] = False
    # It keeps a message for the end of a running turn. Otherwise the site keeps it until then.
    has_queue: ClassVar[bool] = False
    # A prompt can carry pictures. Otherwise they come in a plan tool's result.
    takes_pictures: ClassVar[bool] = False
    # The site is told when a handed message moves on, and need not keep asking.
    announces_messages: ClassVar[bool] = False

    # It lists its sessions over a connection. What it reported holds only while that is open.
    has_connection: ClassVar[bool] = False
    # The next four are about that connection.
    ends_with_connection: ClassVar[bool] = False
    wakes_over_connection: ClassVar[bool] = False
    steers_over_connection: ClassVar[bool] = False
    stops_over_connection: ClassVar[bool] = False

    def ready(self) -> None:
        """Called once, when the site has loaded."""

    def kind_of(self, variant: str) -> str:
        """What programs and Managers call it. `variant` tells apart the programs that one class serves."""
        return variant or self.key

    def name_of(self, variant: str) -> str:
        """What its users call it."""
        return variant or self.name


def register(agent: Agent) -> None:
    _registered[agent.key] = agent


def every() -> list[Agent]:
    return list(_registered.values())


def named(key: str) -> Agent:
    return _registered[key]
