"""The models, efforts and modes that an agent lists when it opens a session."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rabisite.agents.shared.records import blocks_in, object_at, text_at
from rabisite.manager import key_of, wire
from rabisite.runtime.files import replace_file
from rabisite.runtime.strings import Json
from rabisite.sessions.choices import Choices, Menu, Mode, Model
from rabisite.sessions.local import clients
from rabisite.sessions.local.commands import Command

# The protocol's category for each field of `Choices`. The model comes first, since the efforts depend on it.
CATEGORIES = {"model": "model", "effort": "thought_level", "mode": "mode"}
# The protocol does not say what a mode does. These are the agents' names for one that asks nothing.
UNGUARDED = re.compile(r"yolo|bypass|full.?access|autopilot|allow.?all|auto$", re.IGNORECASE)

# From before config options: where a session lists them, and the names of its list, its present one and its setter.
_OLDER = {
    "model": ("models", "availableModels", "currentModelId", "modelId", "session/set_model"),
    "mode": ("modes", "availableModes", "currentModeId", "modeId", "session/set_mode"),
}


@dataclass(frozen=True)
class Setting:
    present: str = ""
    options: tuple[Mode, ...] = ()
    method: str = "session/set_config_option"
    parameter: str = "value"
    config_id: str = ""

    def parameters_for(self, value: str) -> Json:
        if self.config_id:
            return {"configId": self.config_id, self.parameter: value}
        return {self.parameter: value}


def setting_in(opened: Json, kind: str) -> Setting:
    """`kind` is a field of `Choices`."""
    for option in blocks_in(opened.get("configOptions")):
        if option.get("category") == CATEGORIES[kind] and text_at(option, "currentValue"):
            listed = blocks_in(option.get("options"))
            listed += [each for group in listed for each in blocks_in(group.get("options"))]
            return Setting(option["currentValue"], _options_in(listed, "value"), config_id=text_at(option, "id"))
    if kind not in _OLDER:
        return Setting()
    place, available, present, parameter, method = _OLDER[kind]
    said = object_at(opened, place)
    listed = [{parameter: each.get("id")} | each for each in blocks_in(said.get(available))]
    return Setting(text_at(said, present), _options_in(listed, parameter), method, parameter)


def after_setting(opened: Json, kind: str, value: str, answer: Json) -> Json:
    """The session as it is once the agent has answered the call that sets this."""
    if kind in _OLDER:
        place, _available, present, *_rest = _OLDER[kind]
        opened = opened | {place: object_at(opened, place) | {present: value}}
    if "configOptions" in answer:
        return opened | {"configOptions": answer["configOptions"]}
    options = blocks_in(opened.get("configOptions"))
    changed = [each | {"currentValue": value} for each in options if each.get("category") == CATEGORIES[kind]]
    others = [each for each in options if each.get("category") != CATEGORIES[kind]]
    return opened | {"configOptions": others + changed}


def menu_in(opened: Json) -> Menu:
    """A session lists only its present model's efforts. The start shows whether another model takes them."""
    model, effort, mode = (setting_in(opened, kind) for kind in CATEGORIES)
    efforts = tuple(each.value for each in effort.options)
    models = tuple(Model(each.value, each.label, efforts) for each in model.options)
    return Menu(models, mode.options, Choices(model.present, effort.present, mode.present))


def remember(command: Command, menu: Menu) -> None:
    """What is usual may differ in the next folder, so that is left out."""
    replace_file(_file_of(command), wire.dump(Menu(menu.models, menu.modes)).encode())


def remembered(command: Command) -> Menu:
    with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(_file_of(command).read_bytes(), type=Menu)
    return Menu()


def _file_of(command: Command) -> Path:
    return clients.folder() / f"menu-{key_of(*command.words)}.json"


def _options_in(listed: list[Json], name: str) -> tuple[Mode, ...]:
    found = []
    for each in listed:
        if value := text_at(each, name):
            label = text_at(each, "name") or value
            asks_nothing = any(map(UNGUARDED.search, (value, label)))
            found.append(Mode(value, label, text_at(each, "description"), asks_nothing))
    return tuple(found)
