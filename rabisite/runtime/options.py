"""Settings that people change without a restart.

Each room declares its own and registers them as a section. `RABISITE_<NAME>` in the environment wins
over the saved value, and that over the default. A command-line flag sets the variable.
"""

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from rabisite.runtime import cleaning, db, live
from rabisite.runtime.datadir import StartError
from rabisite.runtime.models import Setting

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

T = TypeVar("T")

CHANGED: live.Topic = ("settings",)
MASK = "********"  # stands for a saved secret

_ON, _OFF = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


@dataclass(frozen=True)
class Between:
    """Parses a whole number within a range."""

    low: int
    high: int

    def __call__(self, text: str) -> int:
        digits = cleaning.narrow(text).replace(",", "").replace(" ", "")
        if not (digits.isdecimal() and len(digits) < 20 and self.low <= int(digits) <= self.high):
            message = _("Enter a whole number from %(low)s to %(high)s.")
            raise ValidationError(message % {"low": self.low, "high": self.high})
        return int(digits)


@dataclass(frozen=True)
class OneOf:
    """Parses one of a few words, each with a label."""

    labels: Mapping[str, "StrOrPromise"]

    def __call__(self, text: str) -> str:
        word = cleaning.narrow(text).lower()
        if word not in self.labels:
            raise ValidationError(_("Choose one of: %(words)s.") % {"words": ", ".join(self.labels)})
        return word


def switch(text: str) -> bool:
    word = cleaning.narrow(text).lower()
    if word not in _ON + _OFF:
        raise ValidationError(_("Choose one of: %(words)s.") % {"words": "on, off"})
    return word in _ON


@dataclass(frozen=True)
class Option(Generic[T]):
    name: str
    default: T
    parse: Callable[[str], T]
    label: "StrOrPromise"
    help: "StrOrPromise" = ""
    owner_only: bool = False
    field: Literal["line", "lines", "secret"] = "line"  # A secret is never shown again.

    @property
    def variable(self) -> str:
        return f"RABISITE_{self.name.upper()}"

    @property
    def overridden(self) -> bool:
        return bool(os.environ.get(self.variable, "").strip())

    @property
    def shown(self) -> T | str:
        return MASK if self.field == "secret" and self.get() else self.get()

    def in_words(self, value: Any) -> Any:
        """A value as a page may show it."""
        if isinstance(self.parse, OneOf):
            return self.parse.labels[value]
        return MASK if self.field == "secret" and value else value

    def get(self) -> T:
        """The value in force. It reads no database, so it is safe anywhere."""
        if self.overridden:
            return self.parse(os.environ[self.variable])
        with contextlib.suppress(KeyError, ValidationError):
            return self.parse(_saved[self.name])
        return self.default


@dataclass(frozen=True)
class Section:
    key: str
    title: "StrOrPromise"
    options: Sequence[Option[Any]]
    order: int
    # Given every value by name, it raises `ValidationError` with a message for each name that is at fault.
    check: Callable[[Mapping[str, Any]], None] | None = None
    lead: str = ""  # a template that is drawn above the fields
    is_for_rabi_or_dsh: bool = False  # It means nothing to someone who has neither.


_sections: dict[str, Section] = {}
_saved: dict[str, str] = {}


def register(section: Section) -> None:
    _sections[section.key] = section


def sections() -> list[Section]:
    return sorted(_sections.values(), key=lambda section: section.order)


def registered() -> dict[str, Option[Any]]:
    return {option.name: option for section in sections() for option in section.options}


def load() -> None:
    global _saved
    _saved = dict(Setting.objects.values_list("name", "value"))


def save(values: Mapping[str, object]) -> None:
    with transaction.atomic():
        for name, value in values.items():
            Setting.objects.update_or_create(name=name, defaults={"value": str(value)})
        transaction.on_commit(load)
        live.publish_on_commit([CHANGED])


def check_environment() -> None:
    for option in registered().values():
        try:
            option.get()
        except ValidationError as error:
            raise StartError(f"{option.variable}: {error.messages[0]}") from None


async def follow_changes() -> None:
    """Pick up what another process saved."""
    with live.Subscription(CHANGED) as changes:
        while True:
            await db.read(load)
            await changes.take()
