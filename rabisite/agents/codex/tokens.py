"""Tokens in Codex's transcripts. Today's writes a record for each reply. An older one writes only running totals."""

from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
import zstandard

from rabisite.agents.codex import rollouts
from rabisite.sessions.local import scanning
from rabisite.sessions.local.replies import Count, UsedTokens, key_for


class _Counts(msgspec.Struct, frozen=True):
    input_tokens: Count = 0  # with both of the next
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0  # with reasoning

    def minus(self, earlier: "_Counts") -> "_Counts":
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(earlier), strict=True)
        return _Counts(*(max(0, now - before) for now, before in pairs))


class _Info(msgspec.Struct):
    total_token_usage: _Counts | None = None
    last_token_usage: _Counts | None = None


class _Payload(msgspec.Struct):
    type: str = ""
    id: str = ""
    cwd: str = ""
    source: Any = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    history_base: Any = None
    model: str = ""
    info: _Info | None = None
    turn_id: str | None = None
    response_id: str | None = None
    usage: _Counts | None = None
    thread_token_usage: _Counts | None = None


class _Line(msgspec.Struct):
    type: str
    timestamp: datetime
    payload: _Payload


_decode = msgspec.json.Decoder(_Line).decode


class CodexReader(msgspec.Struct):
    session_id: str
    cwd: str = ""
    model: str = ""
    ancestor: str = ""  # The session whose totals this one goes on from. A fork's copies have the same.
    is_a_subagents: bool = False
    has_records: bool = False
    totals: _Counts = _Counts()

    marks = (b'"token_', b'"turn_context"', b'"session_meta"')

    def read(self, line: bytes) -> UsedTokens | None:
        row = _decode(line)
        payload = row.payload
        if row.type == "session_meta":
            self._note_start(payload)
        elif row.type == "turn_context":
            self.model = payload.model or self.model
        elif row.type == "token_usage_record" and payload.usage:
            self.has_records = True
            return self._used(row, payload.usage, payload.turn_id, payload.response_id, payload.thread_token_usage)
        elif payload.type == "token_count" and payload.info:
            return self._from_totals(row, payload.info)
        return None

    def _note_start(self, meta: _Payload) -> None:
        if not self.ancestor:  # A later such line is a copy of an ancestor's.
            self.cwd, self.has_records = meta.cwd, meta.history_base is not None
            match meta.source:
                case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                    self.session_id, self.is_a_subagents = parent, True
                case {"subagent": _} if meta.parent_thread_id:  # such as a review
                    self.session_id, self.is_a_subagents = meta.parent_thread_id, True
        self.ancestor = meta.forked_from_id or meta.id

    def _from_totals(self, row: _Line, info: _Info) -> UsedTokens | None:
        if info.total_token_usage is None or info.total_token_usage == self.totals:  # It repeats them.
            return None
        before, self.totals = self.totals, info.total_token_usage
        if self.has_records:
            return None
        counts = info.last_token_usage or self.totals.minus(before)
        return self._used(row, counts, self.ancestor or self.session_id, self.totals)

    def _used(self, row: _Line, counts: _Counts, *identity: object) -> UsedTokens:
        cached = counts.cached_input_tokens + counts.cache_write_input_tokens
        return UsedTokens(
            key_for(msgspec.json.encode(identity).decode()),
            self.session_id,
            int(row.timestamp.timestamp() * 1000),
            self.model,
            self.is_a_subagents,
            max(0, counts.input_tokens - cached),
            counts.output_tokens,
            counts.cached_input_tokens,
            counts.cache_write_input_tokens,
        )


def read(wanted: scanning.FileToRead) -> scanning.FileRead:
    path = Path(wanted.path)
    reader = CodexReader(rollouts.session_of(path))
    if path.suffix == rollouts.COMPRESSED:
        return scanning.read_lines(wanted, zstandard.open(path), reader)
    return scanning.read_lines(wanted, path.open("rb"), reader)
