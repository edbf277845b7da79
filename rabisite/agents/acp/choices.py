"""What was chosen for a session, which the agent may forget with its process. Pure."""

import msgspec
from msgspec.structs import replace

from rabisite.agents.acp.menus import CATEGORIES, UNGUARDED
from rabisite.agents.shared.records import blocks_in, text_at
from rabisite.manager import key_of, wire
from rabisite.runtime.strings import Json
from rabisite.sessions.asks import AgentAsk

_ALLOWED_LIMIT = 500


class Choices(wire.Wire, frozen=True):
    mode: str = ""
    options: dict[str, str] = {}  # by id: its model, mode and effort, where they were changed
    # The protocol cannot give an "always" back to a new process. So these very calls are allowed when it asks again.
    allowed: tuple[str, ...] = ()
    # What the owner started it with, by the fields of `sessions.choices.Choices`. Only this mode may ask nothing.
    at_start: dict[str, str] = {}

    @property
    def stored(self) -> Json:
        return dict(msgspec.json.decode(wire.dump(self)))

    def after(self, update: Json, options_before: dict[str, str]) -> "Choices":
        if update.get("sessionUpdate") == "current_mode_update":
            return replace(self, mode=text_at(update, "currentModeId"))
        changed = {name: value for name, value in options_in(update).items() if value != options_before.get(name)}
        return replace(self, options=self.options | changed)

    def allowing(self, ask: AgentAsk) -> "Choices":
        return replace(self, allowed=(*self.allowed, _key_of(ask))[-_ALLOWED_LIMIT:])

    def allows(self, ask: AgentAsk) -> bool:
        # A title alone need not say what the call does.
        return bool(ask.arguments) and not ask.is_partial and _key_of(ask) in self.allowed

    def calls_to_restore(self, opened: Json) -> list[tuple[str, Json]]:
        """The methods and parameters that make a session that has just `opened` as it was."""
        calls: list[tuple[str, Json]] = []
        if self.mode not in ("", text_at(opened.get("modes"), "currentModeId")) and not UNGUARDED.search(self.mode):
            calls.append(("session/set_mode", {"modeId": self.mode}))
        for option in blocks_in(opened.get("configOptions")):
            value = self.options.get(text_at(option, "id"))
            if value in (None, option.get("currentValue")):
                continue
            if not (option.get("category") == "mode" and UNGUARDED.search(str(value))):
                calls.append(("session/set_config_option", {"configId": option["id"], "value": value}))
        return calls


def options_in(said: Json) -> dict[str, str]:
    chosen = [each for each in blocks_in(said.get("configOptions")) if each.get("category") in CATEGORIES.values()]
    return {text_at(each, "id"): each["currentValue"] for each in chosen if text_at(each, "currentValue")}


def _key_of(ask: AgentAsk) -> str:
    return key_of(ask.tool, wire.dump(ask.arguments))
