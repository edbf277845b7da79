"""Tokens in Claude Code's transcripts. It repeats a reply's usage on the row of each content block."""

from datetime import datetime
from pathlib import Path

import msgspec

from rabisite.sessions.local import scanning
from rabisite.sessions.local.replies import Count, UsedTokens, key_for


class _CacheWrites(msgspec.Struct, gc=False):
    ephemeral_1h_input_tokens: Count | None = 0


class _Usage(msgspec.Struct, gc=False):
    input_tokens: Count | None = 0
    output_tokens: Count | None = 0
    cache_read_input_tokens: Count | None = 0
    cache_creation_input_tokens: Count | None = 0
    cache_creation: _CacheWrites | None = None


class _Message(msgspec.Struct, gc=False):
    usage: _Usage
    id: str | None = None
    model: str | None = None


class _Origin(msgspec.Struct, rename="camel", gc=False):
    session_id: str = ""


class _Row(msgspec.Struct, rename="camel", gc=False):
    message: _Message
    timestamp: datetime
    uuid: str = ""
    cwd: str = ""
    session_id: str = ""
    request_session_id: str = ""
    forked_from: _Origin | None = None
    is_sidechain: bool = False


_decode = msgspec.json.Decoder(_Row).decode


class ClaudeReader(msgspec.Struct):
    session_id: str
    cwd: str = ""

    marks = (b'"usage"',)

    def read(self, line: bytes) -> UsedTokens | None:
        row = _decode(line)
        usage = row.message.usage
        self.cwd = self.cwd or row.cwd
        # A fork copies rows. They count for the session that paid for them.
        payer = row.request_session_id or (row.forked_from and row.forked_from.session_id) or row.session_id
        return UsedTokens(
            key_for(row.message.id or row.uuid or f"{self.session_id} {row.timestamp}"),
            payer or self.session_id,
            int(row.timestamp.timestamp() * 1000),
            row.message.model or "",
            row.is_sidechain,
            usage.input_tokens or 0,
            usage.output_tokens or 0,
            usage.cache_read_input_tokens or 0,
            usage.cache_creation_input_tokens or 0,
            (usage.cache_creation and usage.cache_creation.ephemeral_1h_input_tokens) or 0,
        )


def read(wanted: scanning.FileToRead) -> scanning.FileRead:
    path = Path(wanted.path)
    owners = (each.parent.name for each in path.parents if each.name == "subagents")
    return scanning.read_lines(wanted, path.open("rb"), ClaudeReader(next(owners, path.stem)))
