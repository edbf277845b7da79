"""What keeps a worktree from being read or merged. Higher rooms put each into words."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Cause(StrEnum):
    NO_REPOSITORY = auto()
    NO_WORK = auto()  # Both the worktree and its branch are gone.
    HALF_MADE = auto()
    FOREIGN = auto()  # The folder is no longer a worktree of this repository.
    TOO_MANY = auto()
    NO_TARGET = auto()
    CHECKED_OUT_TWICE = auto()
    CHECKOUT_MISSING = auto()
    UNDER_WAY = auto()  # a merge, a rebase or the like
    LOCKED = auto()
    EDITED = auto()
    FILTERED = auto()  # A file holds more than git sees of it.
    IN_THE_WAY = auto()
    SUBMODULE_COMMIT = auto()  # No repository but the worktree's has it, and none can take it.


@dataclass(frozen=True)
class Obstacle:
    cause: Cause
    place: str = ""  # a folder or a branch
    paths: tuple[str, ...] = ()


class Blocked(Exception):
    def __init__(self, cause: Cause, place: object = "", paths: tuple[str, ...] = ()) -> None:
        super().__init__(cause, str(place), *paths)
        self.obstacle = Obstacle(cause, str(place), paths)
