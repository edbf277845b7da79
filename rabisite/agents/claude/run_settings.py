"""What was chosen for a session, which Claude Code forgets with its process."""

import contextlib
import re
from typing import Any

import msgspec
from msgspec.structs import replace

from rabisite import manager
from rabisite.agents.shared import transcript_bytes
from rabisite.agents.shared.records import blocks_in, text_at
from rabisite.manager import wire
from rabisite.runtime.strings import Json
from rabisite.sessions.choices import Choices
from rabisite.sessions.errors import AgentError
from rabisite.sessions.local.session import LocalSession

BYPASS = "bypassPermissions"

_MODES = ("default", "acceptEdits", "plan", "dontAsk", "auto")
_NAME = re.compile(r"[\w.:/@\[\]-]+")  # It is safe on any command line.
_REACH = 2 * 1024 * 1024


class RunSettings(wire.Wire, frozen=True):
    """What is empty is left to Claude Code."""

    model: str = ""
    effort: str = ""
    mode: str = ""
    rules: tuple[str, ...] = ()  # These two were allowed for the session.
    folders: tuple[str, ...] = ()
    may_bypass: bool = False  # The session was started in that mode, by choice.

    @property
    def stored(self) -> Json:
        return dict(msgspec.json.decode(wire.dump(self)))

    def arguments(self) -> list[str]:
        chosen = {"--model": self.model, "--effort": self.effort, "--permission-mode": self.mode}
        return [f"{flag}={value}" for flag, value in chosen.items() if _NAME.fullmatch(value)]

    def in_mode(self, mode: str) -> "RunSettings":
        if mode not in _MODES and not (mode == BYPASS and self.may_bypass):
            mode = ""
        return replace(self, mode=mode)

    def after_a_command(self, before: Json, after: Json) -> "RunSettings":
        """Each of the two is what Claude Code said that it applies."""
        changed = {name: text_at(after, name) for name in ("model", "effort") if after.get(name) != before.get(name)}
        return replace(self, **changed)

    def after_allowing(self, update: Any) -> "RunSettings":
        """Claude Code itself stores what is allowed for longer than the session."""
        match update:
            case {"destination": "session", "type": "addRules", "behavior": "allow", "rules": rules}:
                return replace(self, rules=_joined(self.rules, [_as_written(each) for each in blocks_in(rules)]))
            case {"destination": "session", "type": "addDirectories", "directories": [*folders]}:
                return replace(self, folders=_joined(self.folders, folders))
        return self

    def added_to(self, permissions: Json) -> Json:
        """The `permissions` of a settings file, with what was allowed for the session."""
        return permissions | {
            "allow": [*permissions.get("allow", ()), *self.rules],
            "additionalDirectories": [*permissions.get("additionalDirectories", ()), *self.folders],
        }


def of(session: LocalSession) -> RunSettings:
    """If a terminal has had the session since its last run, the transcript knows better."""
    if (new := session.choices) != Choices():
        return RunSettings(new.model, new.effort, new.mode, may_bypass=new.mode == BYPASS)
    kept = manager.salvage(session.run_settings, RunSettings) or RunSettings()
    with contextlib.suppress(AgentError):
        if chosen := _chosen_in_a_terminal(session.transcript):
            # Claude Code reads the model from there itself.
            return replace(kept, model="", effort=chosen.get("effort", "")).in_mode(chosen.get("mode", ""))
    return kept


def _chosen_in_a_terminal(path: str) -> dict[str, str]:
    """Empty unless a terminal wrote the end of the conversation."""
    chosen: dict[str, str] = {}
    with transcript_bytes.opened(path) as transcript:
        for record in transcript.last_records(_REACH):
            if record.get("isSidechain"):
                continue
            if record.get("type") in ("user", "assistant") and text_at(record, "entrypoint").startswith("sdk"):
                break
            if mode := text_at(record, "permissionMode"):
                chosen.setdefault("mode", mode)
            if record.get("type") == "assistant" and text_at(record, "effort"):
                chosen.setdefault("effort", record["effort"])
            if chosen.keys() == {"mode", "effort"}:
                break
    return chosen


def _as_written(rule: Json) -> str:
    """As a settings file has it."""
    tool, content = text_at(rule, "toolName"), text_at(rule, "ruleContent")
    if not content:
        return tool
    escaped = re.sub(r"[\\()]", r"\\\g<0>", content)
    return f"{tool}({escaped})"


def _joined(old: tuple[str, ...], new: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*old, *new]))
