"""The models, variants and agents that a session of OpenCode can be started with.

The site calls a variant an effort, and a primary agent a mode.
"""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from rabisite.agents.opencode.server import Server
from rabisite.agents.shared import offered
from rabisite.agents.shared.records import blocks_in, number_at, object_at, object_in, text_at
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.strings import Json
from rabisite.sessions.choices import Choices, Menu, Mode, Model


@dataclass(frozen=True)
class Offer:
    providers: list[Json]
    agents: list[Json]
    config: Json
    remembered: Json  # what was last chosen in a terminal

    def menu(self, mode: str = "") -> Menu:
        """An agent can have a model of its own, so what is usual depends on the mode."""
        primary = [each for each in self.agents if each.get("mode") != "subagent" and not each.get("hidden")]
        mode = mode or text_at(self.config, "default_agent") or next((each["name"] for each in primary), "")
        agent = next((each for each in primary if each["name"] == mode), {})
        models = {each.value: each for each in self._models(agent)}
        candidates = [
            _name_of(agent.get("model")),
            text_at(self.config, "model"),
            *map(_name_of, blocks_in(self.remembered.get("recent"))),
        ]
        usual = next((models[each] for each in candidates if each in models), Model("", ""))
        modes = tuple(map(_mode_of, primary))
        return Menu(tuple(models.values()), modes, Choices(usual.value, usual.usual_effort, mode))

    def new_session(self, chosen: Choices) -> Json:
        """What is posted to make one. OpenCode stores it, and each prompt names it again."""
        menu = self.menu(chosen.mode)
        offered.check(chosen, menu)
        body: Json = {"agent": menu.usual.mode}
        for model in menu.models:
            if model.value == (chosen.model or menu.usual.model):
                provider, _slash, model_id = model.value.partition("/")
                variant = chosen.effort or model.usual_effort or "default"
                body["model"] = {"providerID": provider, "id": model_id, "variant": variant}
        return body

    def _models(self, agent: Json) -> list[Model]:
        """Only the terminal reads the variant that it has remembered for a model. The server would use none."""
        found = []
        for provider in self.providers:
            for model_id, model in object_at(provider, "models").items():
                name, variants = f"{provider['id']}/{model_id}", tuple(object_at(model, "variants"))
                wanted = [text_at(self.remembered.get("variant"), name)]
                if name == _name_of(agent.get("model")):
                    wanted.append(text_at(agent, "variant"))
                usual = next((each for each in wanted if each in variants), "")
                found.append(Model(name, f"{model['name']} · {provider['name']}", variants, usual))
        return found


async def read(server: Server) -> Offer:
    state = (await server.get("/path"))["state"]
    remembered = await in_thread(_remembered_in, Path(state))
    return Offer(await _providers(server), await server.get("/agent"), await server.get("/config"), remembered)


async def context_sizes(server: Server) -> dict[str, float]:
    """In tokens, by model. It is 0 where OpenCode does not know."""
    return {
        f"{provider['id']}/{model_id}": number_at(model.get("limit"), "context") or 0
        for provider in await _providers(server)
        for model_id, model in object_at(provider, "models").items()
    }


async def _providers(server: Server) -> list[Json]:
    """They come with their keys, which are dropped here."""
    listed = blocks_in((await server.get("/config/providers"))["providers"])
    return [{name: each[name] for name in ("id", "name", "models")} for each in listed]


def _remembered_in(state: Path) -> Json:
    with contextlib.suppress(OSError):
        return object_in((state / "model.json").read_bytes())
    return {}


def _name_of(model: object) -> str:
    return f"{text_at(model, 'providerID')}/{text_at(model, 'modelID')}"


def _mode_of(agent: Json) -> Mode:
    """Of two rules that match, the later one counts."""
    asks_nothing = False
    for rule in blocks_in(agent.get("permission")):
        if (rule["permission"], rule["pattern"]) == ("*", "*"):
            asks_nothing = rule["action"] == "allow"
        elif rule["action"] == "ask":
            asks_nothing = False
    return Mode(agent["name"], agent["name"].title(), text_at(agent, "description"), asks_nothing)
