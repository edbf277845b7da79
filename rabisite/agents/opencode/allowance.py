"""OpenCode's usage limits and context. Pure.

OpenCode knows no usage windows. After a 429 it tries again five times, each after the time that the provider
names, even if that is days. Where the provider names none, it gives up within about a minute.

A limit has no scope. It is one provider's, but a task that names no model would not know that it is meant.
"""

from datetime import datetime, timedelta

from rabisite.agents.opencode.rows import MessageInfo
from rabisite.agents.shared.records import moment_at, object_at, object_in, text_at
from rabisite.runtime.strings import Json
from rabisite.sessions.gauges import Gauges, Limit
from rabisite.sessions.values import moment

# A limit of so many requests a minute, and OpenCode's own pauses, are shorter. `plugin/waits.js` has the same.
_LONG_WAIT = timedelta(seconds=90)


def long_wait_in(status: Json, now: datetime) -> datetime | None:
    """When OpenCode will try again, if the session's status says that it waits for a limit."""
    until = moment_at(status, "next", milliseconds=1)
    if status.get("type") == "retry" and until and (status.get("action") or until - now > _LONG_WAIT):
        return until
    return None


def limit_in(reply: MessageInfo) -> Limit | None:
    """A ChatGPT plan names its reset only in the body, which OpenCode does not heed."""
    error = object_at(object_in(text_at(reply.error.data, "responseBody").encode()), "error")
    until = moment_at(error, "resets_at")
    if error.get("type") == "usage_limit_reached" and until:
        return Limit(until)
    return None


def gauges_of(reply: MessageInfo, size: float) -> Gauges | None:
    """`size` is that of the model's context. A summary's tokens are those from before the compaction."""
    tokens, at = reply.tokens, moment(reply.time.completed)
    used = tokens.input + tokens.output + tokens.reasoning + tokens.cache.read + tokens.cache.write
    if reply.mode == "compaction":
        used = tokens.output
    if not (used and size and at):
        return None
    return Gauges(at, context_percent=min(100, 100 * used / size))
