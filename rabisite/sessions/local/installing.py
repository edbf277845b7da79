"""Putting rabisite into the config folder of a `LocalAgent`. It touches only the agent's files."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

Copies = dict[Path, Path]  # for each file that was changed, where the old one is kept


@dataclass(frozen=True)
class Installed:
    """What the files in a config folder say."""

    site_folder: Path | None  # the `--data-dir` of its hooks. None if there are none.
    has_tools: bool
    is_current: bool  # Installing again would change nothing.
    edition: str  # It differs whenever installing would write something else.
    is_switched_off: bool = False  # by the agent's own settings


class Installation(ABC):
    """A `StartError` from any method says which file is at fault."""

    @abstractmethod
    def usual_home(self) -> Path:
        """The config folder that the agent would use now."""

    @abstractmethod
    def files_of(self, home: Path) -> list[Path]:
        """Those that installing changes."""

    @abstractmethod
    def first_step(self) -> str:
        """What the user does next, in their language."""

    @abstractmethod
    def read(self, home: Path) -> Installed: ...

    @abstractmethod
    def install(self, home: Path, site_folder: Path) -> Copies:
        """`site_folder` has the site's address and token."""

    @abstractmethod
    def remove(self, home: Path) -> tuple[bool, Copies]:
        """Also returns whether rabisite was there."""

    def lacks_todos(self, home: Path) -> bool:
        """Its model has no to-do list unless a setting says so, and the user has not chosen."""
        return False

    def switch_todos_on(self, home: Path) -> None:  # noqa: B027
        """It is then the user's own setting, and stays when rabisite is removed."""
