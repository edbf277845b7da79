"""What connecting an agent needs. The core has one for every `Installation`. Any other agent is its own."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rabisite.manager import Finding
from rabisite.sessions.models import Host

# "off" is an agent whose own settings switch all hooks off.
Standing = Literal["not_connected", "connected", "broken", "off"]


@dataclass(frozen=True)
class FoundAgent:
    """A row of the page that connects agents."""

    key: str
    name: str
    home: Path
    files: list[Path]  # that connecting it changes
    standing: Standing  # by its files as they are now
    first_step: str
    warning: str = ""  # before it is disconnected
    lacks_todos: bool = False


class Installer(ABC):
    """A `StartError` from any method says why not."""

    @abstractmethod
    def usual_home(self) -> Path: ...

    @abstractmethod
    def describe(self, home: Path, host: Host | None) -> FoundAgent | None:
        """`host` is there if that folder was connected. None if the agent is not on this machine."""

    @abstractmethod
    def connect(self, home: Path) -> None:
        """It also repairs."""

    def switch_todos_on(self, home: Path) -> None:  # noqa: B027
        """For one that is described with `lacks_todos`."""

    @abstractmethod
    def disconnect(self, home: Path) -> list[str]:
        """Returns what was done, for a terminal. It works without a database too."""

    @abstractmethod
    def bring_up_to_date(self, host: Host) -> str:
        """Replace what another release installed. Returns what its user must know, if anything."""

    @abstractmethod
    def findings(self) -> Iterable[Finding]:
        """For `rabisite doctor`."""
