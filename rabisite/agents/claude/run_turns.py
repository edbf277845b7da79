"""Where the turns of a headless Claude Code begin and end, as its frames tell."""

import asyncio

from rabisite.agents.claude import limits
from rabisite.agents.shared.records import object_at, text_at
from rabisite.runtime.strings import Json
from rabisite.sessions.events import TurnEnded
from rabisite.sessions.gauges import LIMITED, Limit


class Turns:
    """One turn can have several results: a subagent in the background outlives the first, and so may a late message.

    So it lasts until Claude Code is idle, and has dealt with every message.
    """

    def __init__(self) -> None:
        self.has_begun = asyncio.Event()  # It stays set until the turn's end is taken.
        self.has_ended = asyncio.Event()
        self._result: TurnEnded | None = None
        self._limit: Limit | None = None  # at which the last request was refused
        self._standing: Json = {}  # of the account. It is told only when it changes.
        self._unfinished: set[str] = set()  # the ids of messages
        self._reports_state = self._reports_messages = False

    @property
    def is_running(self) -> bool:
        return self.has_begun.is_set() and not self.has_ended.is_set()

    def note_message(self, message_id: str) -> None:
        self._unfinished.add(message_id)
        self._go_on()

    def note(self, frame: Json) -> None:
        match frame:
            # Its state is no sign of a turn. It also reads "running" while a resumed session tidies up.
            case {"type": "system", "status": "requesting"}:
                self._go_on()
            case {"type": "assistant"}:
                self._limit = self._limit_in(frame)
                self._go_on()
            case {"type": "rate_limit_event", "rate_limit_info": dict(info)}:
                self._standing = info
            case {"type": "command_lifecycle", "command_uuid": str(message_id), "state": state}:
                self._reports_messages = True
                if state not in ("queued", "started"):
                    self._unfinished.discard(message_id)
            case {"type": "result"} if self.has_begun.is_set() and not _is_of_tidying_up(frame):
                self._result, self._limit = _result_of(frame, self._limit), None
                if not self._reports_state:
                    self.has_ended.set()
            case {"subtype": "session_state_changed", "state": state}:
                self._reports_state = True
                is_expected_back = self._reports_messages and self._unfinished
                if state == "idle" and self._result and not is_expected_back:
                    self.has_ended.set()

    def note_interruption(self) -> None:
        if self.is_running:
            self._result = TurnEnded("aborted")
            self.has_ended.set()

    def take_result(self) -> TurnEnded:
        assert self._result
        result, self._result = self._result, None
        self._unfinished.clear()
        self.has_begun.clear()
        self.has_ended.clear()
        return result

    def _limit_in(self, reply: Json) -> Limit | None:
        if reply.get("error") != limits.ERROR:
            return None
        own = object_at(reply.get("api_error_params"), "rate_limit_info")  # An older Claude Code leaves it out.
        return limits.limit_in(own or self._standing)

    def _go_on(self) -> None:
        self.has_begun.set()
        self.has_ended.clear()


def _is_of_tidying_up(result: Json) -> bool:
    """It has noted the background commands of an earlier process as stopped, without asking the model."""
    is_unprompted = text_at(result.get("origin"), "kind") == "task-notification"
    return is_unprompted and not (result.get("result") or result.get("terminal_reason") or result.get("is_error"))


def _result_of(frame: Json, limit: Limit | None) -> TurnEnded:
    if text_at(frame, "terminal_reason").startswith("aborted"):
        return TurnEnded("aborted")
    if frame.get("is_error") and limit:
        return TurnEnded(LIMITED, text_at(frame, "result"), limit=limit)
    if frame.get("is_error"):
        return TurnEnded("error", text_at(frame, "result") or text_at(frame, "subtype"))
    return TurnEnded("completed", last_words=text_at(frame, "result"))
