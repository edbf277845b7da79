"""Writing down the tokens that one process reports. Each agent has its own place for them.

`usage_update` is none of those places: its `used` is the size of the context.
"""

import re
import uuid

import msgspec

from rabisite.agents.acp import transcripts
from rabisite.agents.acp.tokens import Report
from rabisite.agents.shared.records import blocks_in, object_at, text_at
from rabisite.runtime.strings import Json
from rabisite.sessions import agents
from rabisite.sessions.local.session import LocalSession

_AROUND_A_MODEL = re.compile(r"^\$runtime\|.*\||\([\w-]+\)$")  # Qwen Code says `$runtime|openai|gpt-5(openai)`.


class Meter:
    def __init__(self, session: LocalSession) -> None:
        self._session = session
        self.sums_its_turns = False  # Copilot CLI reports all that it has used since its process began.
        self._sums: dict[str, int] = {}
        self._model = ""
        self._is_counted_elsewhere = False
        self._reports_each_reply = False

    def note_result(self, method: str, result: Json) -> None:
        self._note_model(result)
        if method == "initialize":
            # An adapter, such as `codex-acp`, runs an agent whose own transcripts are counted.
            words = re.split(r"\W+", text_at(result.get("agentInfo"), "name").lower())
            self._is_counted_elsewhere = any(each.key in words for each in agents.every() if each.key != "acp")
            self.sums_its_turns |= "copilot" in words  # Its command may be a wrapper of any name.
        if method == "session/prompt" and not self._reports_each_reply:
            self._note_turn(result)

    def note_update(self, update: Json) -> None:
        self._note_model(update)
        meta = object_at(update, "_meta")
        usage = object_at(meta, "usage")
        if not (usage and update.get("sessionUpdate") == "agent_message_chunk"):
            return
        self._reports_each_reply = True  # Qwen Code does.
        if meta.get("parentToolCallId"):
            self._add(usage, "", is_a_subagents=True)  # A subagent may have another model.
        else:
            self._add(usage, self._model)

    def _note_turn(self, result: Json) -> None:
        usage = object_at(result, "usage")
        if self.sums_its_turns:
            usage = self._growth_in(usage)
        quota = object_at(result.get("_meta"), "quota")
        if "model_usage" not in quota:
            self._add(usage, self._model)
            return
        # Gemini CLI names the models that answered, but does not split the cache and the thoughts among them.
        models = blocks_in(quota["model_usage"])
        model = ""
        if len(models) == 1:
            model = text_at(models[0], "model")
        self._add(usage, model, has_thoughts_apart=True)

    def _growth_in(self, usage: Json) -> Json:
        sums = {name: count for name, count in usage.items() if isinstance(count, int)}
        growth = {name: count - self._sums.get(name, 0) for name, count in sums.items()}
        self._sums = sums or self._sums
        if any(count < 0 for count in growth.values()):  # It has begun to count anew.
            return sums
        return {name: count for name, count in growth.items() if count}

    def _note_model(self, said: Json) -> None:
        model = text_at(said.get("models"), "currentModelId")
        for option in blocks_in(said.get("configOptions")):
            if option.get("category") == "model":
                model = text_at(option, "currentValue")
        self._model = _AROUND_A_MODEL.sub("", model) or self._model

    def _add(self, usage: Json, model: str, **marks: bool) -> None:
        if usage and not self._is_counted_elsewhere:
            report = Report(uuid.uuid4().hex, self._session.cwd, model, **marks)
            row = {"type": "usage", "report": msgspec.to_builtins(report), "usage": usage}
            transcripts.add_row(self._session.transcript, row)
