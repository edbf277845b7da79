"""What a headless Claude Code offers, and seeing to it that it runs as was chosen."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import cast

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from rabisite.agents.claude.run_settings import BYPASS
from rabisite.agents.shared.records import blocks_in, object_at, text_at
from rabisite.runtime.strings import Json
from rabisite.sessions.choices import Choices, Menu, Mode, Model
from rabisite.sessions.errors import AgentError, Fault

_AUTO, _MANUAL = "auto", "default"
_IN_PLACE_OF_BYPASS = "acceptEdits"
_REPOSITORY_SOURCES = ("projectSettings", "localSettings")
# Claude Code does not list them. The labels are those of its terminal.
_MODES = {
    _AUTO: ("Auto", gettext_lazy("A safety check lets each action run, or blocks it.")),
    "acceptEdits": ("Accept edits", gettext_lazy("It edits files unasked, and asks before most commands.")),
    _MANUAL: ("Manual", gettext_lazy("It asks before edits and most commands.")),
    "plan": ("Plan", gettext_lazy("It changes nothing until you have accepted its plan.")),
    "dontAsk": ("Don't ask", gettext_lazy("Whatever your rules do not allow is denied.")),
    BYPASS: ("Bypass permissions", gettext_lazy("It does everything without asking.")),
}


class Chooser:
    """Claude Code passes over a flag that it cannot honour, so what it applies is read back."""

    def __init__(self, call: Callable[..., Awaitable[Json]], greeting: Json, settings: Json) -> None:
        """`call` makes a control request. The others are its answers to `initialize` and `get_settings`."""
        self._call, self._settings = call, settings
        self._models = blocks_in(greeting.get("models"))
        self._applied = object_at(settings, "applied")  # An older Claude Code does not say.
        self._permissions = object_at(settings.get("effective"), "permissions")
        self._mode = text_at(greeting, "current_permission_mode") or text_at(self._permissions, "defaultMode")

    async def menu(self, command: Sequence[str]) -> Menu:
        """It leaves the process in another mode."""
        usual = Choices(self._usual_model(), text_at(self._applied, "effort"), await self.enter_usual_mode(command))
        withheld = set()
        if not await self._may_enter(_AUTO):
            withheld.add(_AUTO)
        if self._permissions.get("disableBypassPermissionsMode") == "disable":
            withheld.add(BYPASS)
        modes = tuple(each for each in _modes() if each.value not in withheld)
        models = tuple(_model_of(each, usual) for each in self._offered_models())
        return Menu(models, modes, usual, takes_other_models=True)

    async def enter_usual_mode(self, command: Sequence[str]) -> str:
        """That of a terminal which `command` opens here, unless it would ask nothing."""
        if self._mode == BYPASS:
            await self._enter(_IN_PLACE_OF_BYPASS)
        elif self._mode in ("", _MANUAL) and not self._names_a_mode(command):
            await self._may_enter(_AUTO)  # A terminal starts in it, but `-p` does not.
        return self._mode or _MANUAL

    async def return_to(self, mode: str) -> None:
        """If it is no longer allowed, the session goes on in one that asks."""
        if not await self._may_enter(mode) and self._mode == BYPASS:
            await self._enter(_IN_PLACE_OF_BYPASS)

    async def insist_on(self, chosen: Choices) -> None:
        effort = text_at(self._applied, "effort")
        if self._applied and chosen.effort not in ("", effort):
            text = _("Claude Code would not use the effort “%(name)s” here.")
            raise AgentError(Fault.NOT_STARTED, text % {"name": chosen.effort})
        if chosen.mode:
            await self._enter(chosen.mode)

    def check_model(self, model: str) -> None:
        applied, wanted = text_at(self._applied, "model"), _plain(model)
        listed = [each for each in self._models if _plain(text_at(each, "value")) == wanted]
        names = {wanted, *(_plain(text_at(each, "resolvedModel")) for each in listed)}
        if model and applied and _plain(applied) not in names:
            text = _("Claude Code would use the model “%(other)s” here, and not “%(name)s”.")
            raise AgentError(Fault.NOT_STARTED, text % {"name": model, "other": applied})

    async def _enter(self, mode: str) -> None:
        if mode == self._mode:
            return
        try:
            await self._call("set_permission_mode", mode=mode)
        except AgentError as error:  # Its own words say why.
            raise AgentError(Fault.NOT_STARTED, error.detail) from None
        self._mode = mode

    async def _may_enter(self, mode: str) -> bool:
        with contextlib.suppress(AgentError):
            await self._enter(mode)
        return self._mode == mode

    def _names_a_mode(self, command: Sequence[str]) -> bool:
        if any(each.startswith("--permission-mode") for each in command):
            return True
        for source in blocks_in(self._settings.get("sources")):
            mode = text_at(object_at(source.get("settings"), "permissions"), "defaultMode")
            # Claude Code lets no repository choose auto mode.
            if mode and not (mode == _AUTO and source.get("source") in _REPOSITORY_SOURCES):
                return True
        return False

    def _offered_models(self) -> list[Json]:
        """The default is left out where it is only another name, since a limit names the model itself."""
        named = [each for each in self._models if text_at(each, "value") not in ("", "default")]
        resolved = {text_at(each, "resolvedModel") for each in named} - {""}
        defaults = [each for each in self._models if each.get("value") == "default"]
        return [each for each in defaults if text_at(each, "resolvedModel") not in resolved] + named

    def _usual_model(self) -> str:
        applied = text_at(self._applied, "model")
        same = [each["value"] for each in self._offered_models() if each.get("resolvedModel") == applied]
        configured = text_at(self._settings.get("effective"), "model")
        if configured in same:
            return configured
        return str(next(iter(same), applied))


def _model_of(listed: Json, usual: Choices) -> Model:
    value, efforts = listed["value"], listed.get("supportedEffortLevels")
    if not isinstance(efforts, list):
        efforts = []
    usual_effort = ""
    if value == usual.model:  # Each model has its own, and it says only this one's.
        usual_effort = usual.effort
    return Model(value, text_at(listed, "displayName") or value, tuple(map(str, efforts)), usual_effort)


def _modes() -> Iterator[Mode]:
    for value, (label, description) in _MODES.items():
        # It stays lazy, since one menu is shown to readers of every language.
        yield Mode(value, label, cast(str, description), asks_nothing=value == BYPASS)


def _plain(model: str) -> str:
    """It drops the mark for a long context from a model that always has one."""
    return model.casefold().removesuffix("[1m]")
