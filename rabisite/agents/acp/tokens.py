"""Tokens in the site's own record of a session. No two of its rows report the same ones."""

from datetime import datetime
from pathlib import Path

import msgspec

from rabisite.sessions.local import scanning
from rabisite.sessions.local.replies import Count, UsedTokens, key_for


class _Usage(msgspec.Struct, rename="camel", gc=False):
    total_tokens: Count | None = 0
    input_tokens: Count | None = 0
    output_tokens: Count | None = 0
    thought_tokens: Count | None = 0
    cached_read_tokens: Count | None = 0
    cached_write_tokens: Count | None = 0


class Report(msgspec.Struct, rename="camel", gc=False):
    """Where the tokens in a row's `usage` belong."""

    id: str
    cwd: str
    model: str
    is_a_subagents: bool = False
    has_thoughts_apart: bool = False  # They are in neither its output nor its total.


class _Row(msgspec.Struct, gc=False):
    timestamp: datetime
    report: Report
    usage: _Usage  # as the agent gave it


_decode = msgspec.json.Decoder(_Row).decode


class AcpReader(msgspec.Struct):
    session_id: str
    cwd: str = ""

    marks = (b'"usage"',)

    def read(self, line: bytes) -> UsedTokens | None:
        row = _decode(line)
        report, usage = row.report, row.usage
        self.cwd = report.cwd
        sent = usage.input_tokens or 0
        output = usage.output_tokens or 0
        thoughts = usage.thought_tokens or 0
        cache_read = usage.cached_read_tokens or 0
        cache_write = usage.cached_write_tokens or 0
        cached = cache_read + cache_write
        # The protocol has the cache within the input, and thoughts within the output.
        # An agent that keeps them apart shows it by a total that is larger by just that much.
        rest = (usage.total_tokens or 0) - sent - output
        if cached <= sent and rest not in (cached, cached + thoughts):
            sent -= cached
        if report.has_thoughts_apart or rest in (thoughts, cached + thoughts):
            output += thoughts
        return UsedTokens(
            key_for(report.id),
            self.session_id,
            int(row.timestamp.timestamp() * 1000),
            report.model,
            report.is_a_subagents,
            sent,
            output,
            cache_read,
            cache_write,
        )


def read(wanted: scanning.FileToRead) -> scanning.FileRead:
    path = Path(wanted.path)
    return scanning.read_lines(wanted, path.open("rb"), AcpReader(path.stem))
