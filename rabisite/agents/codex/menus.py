"""The models and permissions that a session of Codex can be started with."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from rabisite.agents.shared import offered
from rabisite.agents.shared.records import blocks_in, object_at, text_at
from rabisite.runtime import paths
from rabisite.runtime.strings import Json
from rabisite.sessions.choices import Choices, Menu, Mode, Model

_MODELS_LIMIT = 200
_EFFORT = "model_reasoning_effort"
_FULL_PROFILE = ":danger-full-access"
_SANDBOX_SETTINGS = ("sandbox_mode", "default_permissions")
_REPOSITORY_SETTINGS = ("model", _EFFORT, "approval_policy", "approvals_reviewer", *_SANDBOX_SETTINGS)


@dataclass(frozen=True)
class _Permissions:
    sandbox: str
    policy: object = "on-request"  # It can also be a table.
    reviewer: str = "user"


# What `/permissions` offers in a terminal. The server does not list it.
_ASK = Mode("ask-for-approval", "Ask for approval", "Edits and runs commands in the workspace, and asks for more")
_REVIEW = Mode("approve-for-me", "Approve for me", "Asks only about what seems unsafe")
_FULL = Mode("full-access", "Full Access", "Edits any file and uses the network, unasked", asks_nothing=True)
_READ = Mode("read-only", "Read Only", "Asks before each edit")

_WORKSPACE = _Permissions("workspace-write")
_PRESETS = {
    _ASK: _WORKSPACE,
    _REVIEW: _Permissions("workspace-write", reviewer="auto_review"),
    _FULL: _Permissions("danger-full-access", "never"),
    _READ: _Permissions("read-only"),
}


@dataclass(frozen=True)
class Offer:
    """Codex's models and settings, as they are in one folder."""

    models: list[Json]
    config: Json
    requirements: Json  # what an administrator allows
    places: tuple[str, ...]  # the folder and its repository
    of_repository: Json = field(default_factory=dict)  # what the files in its `.codex` folders say

    def once_trusted(self) -> "Offer":
        """Codex passes over a repository's settings until `trust` is given, and then starts with them."""
        if self._trust_level:
            return self
        return replace(self, config=self.config | self.of_repository)

    def completed(self, chosen: Choices) -> Choices:
        """An agent can write a repository's settings, so they never turn the sandbox off."""
        if not chosen.mode and self._is_freed_by_the_repository:
            return Choices(chosen.model, chosen.effort, _ASK.value)
        return chosen

    def menu(self) -> Menu:
        return self._menu([each for each in self.models if not each.get("hidden")], self._usual_model)

    def check(self, chosen: Choices) -> None:
        model = self._usual_model
        if self._has_another_provider:
            model = chosen.model or model
        offered.check(chosen, self._menu(self.models, model))

    def trust(self) -> Json:
        """The settings that a terminal has once its user has said that they trust the folder.

        Without them the server gives a read-only sandbox. A place that the user has ruled on stays as it is.
        """
        if self._trust_level:
            return {}
        return {"projects": {place: {"trust_level": "trusted"} for place in self.places}}

    @property
    def _has_another_provider(self) -> bool:
        """Codex lists OpenAI's models, whatever the provider."""
        return text_at(self.config, "model_provider") not in ("", "openai")

    @property
    def _trust_level(self) -> str:
        projects = object_at(self.config, "projects")
        levels = {paths.workspace_identity(place): text_at(each, "trust_level") for place, each in projects.items()}
        return next(filter(None, (levels.get(paths.workspace_identity(place)) for place in self.places)), "")

    @property
    def _usually_asks_nothing(self) -> bool:
        """Codex asks when a command is to leave its sandbox, so without one it has nothing to ask about."""
        unasked = "untrusted" if self._trust_level == "untrusted" else "on-request"
        if (self.config.get("approval_policy") or unasked) == "untrusted":
            return False
        if self.config.get("default_permissions") == _FULL_PROFILE:
            return True
        return self.config.get("sandbox_mode") == _PRESETS[_FULL].sandbox

    @property
    def _is_freed_by_the_repository(self) -> bool:
        return self._usually_asks_nothing and any(name in self.of_repository for name in _SANDBOX_SETTINGS)

    @property
    def _usual_model(self) -> str:
        defaults = (text_at(each, "model") for each in self.models if each.get("isDefault"))
        return text_at(self.config, "model") or next(defaults, "")

    def _menu(self, listed: list[Json], named: str) -> Menu:
        """`named` is offered even if it is not listed."""
        models = list(map(self._model_of, listed))
        if named and named not in [each.value for each in models]:
            efforts = dict.fromkeys(effort for each in models for effort in each.efforts)
            models.insert(0, Model(named, named, tuple(efforts), text_at(self.config, _EFFORT)))
        effort = next((each.usual_effort for each in models if each.value == self._usual_model), "")
        modes = tuple(mode for mode, permissions in _PRESETS.items() if self._allows(permissions))
        usual = Choices(self._usual_model, effort, self._usual_mode())
        return Menu(tuple(models), modes, usual, takes_other_models=self._has_another_provider)

    def _model_of(self, listed: Json) -> Model:
        efforts = tuple(text_at(each, "reasoningEffort") for each in blocks_in(listed.get("supportedReasoningEfforts")))
        usual = text_at(self.config, _EFFORT) or text_at(listed, "defaultReasoningEffort")
        return Model(listed["model"], listed["displayName"], efforts, usual)

    def _allows(self, permissions: _Permissions) -> bool:
        wanted = {
            "allowedSandboxModes": permissions.sandbox,
            "allowedApprovalPolicies": permissions.policy,
            "allowedApprovalsReviewers": permissions.reviewer,
        }
        return all(value in (self.requirements.get(name) or [value]) for name, value in wanted.items())

    def _usual_mode(self) -> str:
        """Empty if the user's settings match no preset."""
        if self._is_freed_by_the_repository:
            return _ASK.value
        if self._usually_asks_nothing:
            return _FULL.value
        if self.config.get("default_permissions") or self._trust_level == "untrusted":
            return ""
        usual = _Permissions(
            self.config.get("sandbox_mode") or _WORKSPACE.sandbox,
            self.config.get("approval_policy") or _WORKSPACE.policy,
            self.config.get("approvals_reviewer") or _WORKSPACE.reviewer,
        )
        return next((mode.value for mode, permissions in _PRESETS.items() if permissions == usual), "")


async def read(call: Callable[..., Awaitable[Json]], cwd: str, repository: str) -> Offer:
    """It starts no thread, which would run the folder's hooks and tool servers."""
    models = await call("model/list", includeHidden=True, limit=_MODELS_LIMIT)
    config = await call("config/read", cwd=cwd, includeLayers=True)
    requirements = await call("configRequirements/read")
    offer = Offer(
        blocks_in(models.get("data")),
        object_at(config, "config"),
        object_at(requirements, "requirements"),
        (cwd, repository),
        _of_repository(blocks_in(config.get("layers"))),
    )
    return offer.once_trusted()


def _of_repository(layers: list[Json]) -> Json:
    """The layer that counts most comes first."""
    settings: Json = {}
    for layer in reversed(layers):
        if text_at(layer.get("name"), "type") == "project":
            settings |= object_at(layer, "config")
    return {name: settings[name] for name in _REPOSITORY_SETTINGS if name in settings}


def parameters_for(chosen: Choices, config: Json) -> Json:
    """Of `thread/start`. What is not chosen is not named, so the user's own settings hold."""
    parameters: Json = {"config": config}
    if chosen.model:
        parameters["model"] = chosen.model
    if chosen.effort:
        parameters["config"] = config | {_EFFORT: chosen.effort}
    for mode, permissions in _PRESETS.items():
        if mode.value == chosen.mode:
            parameters["sandbox"] = permissions.sandbox
            parameters["approvalPolicy"] = permissions.policy
            parameters["approvalsReviewer"] = permissions.reviewer
    return parameters


def check_started(chosen: Choices, started: Json) -> None:
    """An administrator's settings can overrule a choice without an error."""
    offered.check_one("model", chosen.model, [text_at(started, "model")])
    offered.check_one("effort", chosen.effort, [text_at(started, "reasoningEffort")])
