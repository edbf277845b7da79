"""The part of a conversation that the model reads, as JSON of a bounded size. Pure."""

from bisect import bisect
from dataclasses import dataclass

import msgspec

from rabisite.sessions import envelopes
from rabisite.sessions.conversation import Entry, Excerpt
from recap import answers

_GAP = " … "
_HEAD_SHARE = 0.65
_HEAD_ONLY = 24  # A text that is cut to so few characters keeps no end.
_WORTH_KEEPING = 80  # The oldest messages go before any is cut shorter than this.
_FAVOUR = 3  # The goal, the summary, the plan and the last message may be this much longer than the rest.


@dataclass(frozen=True)
class Window:
    summary: str
    typed: list[str]  # The user's own last messages, oldest first.
    recent: list[tuple[str, str]]  # (role, text)

    @classmethod
    def of(cls, excerpt: Excerpt) -> "Window":
        typed = [text for each in excerpt.typed if (text := _one_line(each))]
        recent = [said for each in excerpt.messages if (said := _said(each))[1]]
        return cls(_one_line(answers.without_thinking(excerpt.summary)), typed, recent)

    @property
    def goal(self) -> str:
        return self.typed[-1] if self.typed else ""

    @property
    def is_empty(self) -> bool:
        return not (self.summary or self.typed or self.recent)

    def encoded(self, limit: int, plan: str = "") -> str:
        """At most `limit` bytes of UTF-8, for a limit of 1,000 or more."""
        counts = range(1, len(self.recent) + 1)
        count = max(1, bisect(counts, limit, key=lambda each: len(self._json(plan, each, _WORTH_KEEPING))))
        cap = bisect(range(1, limit), limit, key=lambda each: len(self._json(plan, count, each)))
        return self._json(plan, count, cap).decode()

    def _json(self, plan: str, count: int, cap: int) -> bytes:
        kept = self.recent[-count:]
        caps = [cap] * (len(kept) - 1) + [cap * _FAVOUR]
        favoured = {"historySummary": self.summary, "goal": self.goal} | ({"plan": plan} if plan else {})
        recent = [
            {"role": role, "text": shortened(text, limit)} for (role, text), limit in zip(kept, caps, strict=False)
        ]
        whole = {name: shortened(text, cap * _FAVOUR) for name, text in favoured.items()}
        return msgspec.json.encode({**whole, "recent": recent})


def shortened(text: str, length: int) -> str:
    """Without its middle: a request tends to begin with the task, and a reply to end with the result."""
    if len(text) <= length or length <= _HEAD_ONLY:
        return text[:length]
    room = length - len(_GAP)
    head = round(room * _HEAD_SHARE)
    return text[:head] + _GAP + text[head - room :]


def _said(entry: Entry) -> tuple[str, str]:
    if entry.role == "assistant":
        tools = (f"[tool: {name}]" for name in entry.tool_names)
        return "assistant", _one_line(answers.without_thinking(entry.text), *tools)
    if envelopes.is_wrapped(entry.text):
        envelope = envelopes.parse(entry.text) or envelopes.parse_plain(entry.text)
        return "automatic", _one_line(envelope.body if envelope else entry.text)
    return "user", _one_line(entry.text, *(f"[file: {name}]" for name in entry.files))


def _one_line(*parts: str) -> str:
    return " ".join(" ".join(parts).split())
