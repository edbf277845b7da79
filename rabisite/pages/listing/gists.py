"""A row's second line: what it asks, how its last message ends, or what it is doing now."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from plans.advance import resume_holds
from plans.inbox import needs
from plans.inbox.needs import Item
from plans.lookup.sessions import SessionPlans
from plans.models import Need
from rabisite.access import audience
from rabisite.pages.asking import headline
from rabisite.runtime import markdown
from rabisite.sessions import limit_words
from rabisite.sessions.doing import Call
from rabisite.sessions.models import Request, Session

_LENGTH = 160  # more than the widest list can show
_ROW_WIDTH = 64  # in Latin letters
_SENTENCE_END = re.compile(r"\n|(?<=[.!?]) +|(?<=[。！？])(?=\w)")
_EXPLAINED = {
    Need.UNCERTAIN: gettext_lazy("A prompt may or may not have reached the session."),
    Need.STALLED: gettext_lazy("Automatic sends did not change this plan, so they have stopped."),
    Need.UNHEEDED: gettext_lazy("You answered, and the agent has not reacted."),
    Need.UNDELIVERED: gettext_lazy("What you wrote has not reached the agent."),
}
_BAD = (Need.OVERDUE, Need.FAILED, Need.UNSTARTED, Need.UNCERTAIN, Need.UNDELIVERED)


@dataclass(frozen=True)
class Part:
    """One piece of the line. Only words of its own and `code` give way when there is no room."""

    words: str = ""
    code: str = ""
    tone: str = ""  # good, warn, bad or asks; text for words of any length, and last-words for those cut in front
    since: datetime | None = None  # It is followed by how long ago that was.
    added: int | None = None
    removed: int | None = None


def of_requests(session: Session, requests: Sequence[Request]) -> list[Part]:
    if not requests:
        return [Part(_("It waits for you in %(agent)s.") % {"agent": session.host.agent_name}, tone="text")]
    if not audience.is_owner():
        return [Part(requests[0].get_kind_display())]
    first = headline.of(requests[0].agent_ask, session.cwd)
    parts = [Part(_shortened(first.words), _shortened(first.code), "text", added=first.added, removed=first.removed)]
    if len(requests) > 1:
        parts.append(Part(_("%(number)s more") % {"number": len(requests) - 1}))
    return parts


def of_need(item: Item) -> list[Part]:
    tone = "warn"
    if item.kind in _BAD:
        tone = "bad"
    elif item.kind in needs.REQUESTS:
        tone = "asks"
    return [Part(str(item.kind.label), tone=tone), *_text(explanation_of(item))]


def explanation_of(item: Item) -> str:
    if item.kind == Need.CONFLICT:
        return _("This session is on %(number)s current plans.") % {"number": item.text}
    return str(_EXPLAINED.get(item.kind, item.text))


def of_work(session: Session, now: datetime) -> list[Part]:
    doing, parts = session.doing, []
    silent_since = session.silent_since(now)
    if silent_since:
        parts.append(Part(_("Silent for"), tone="warn", since=silent_since))
    parts += in_the_background(session)
    if doing.calls and audience.is_owner():
        call = doing.calls[0]
        parts.append(Part(_tool_of(call), call.subject, "text", since=None if silent_since else call.since))
        if len(doing.calls) > 1:
            parts.append(Part(_("%(number)s more") % {"number": len(doing.calls) - 1}))
    elif doing.is_known and not (doing.calls or doing.subagents or silent_since):
        parts.append(Part(_("Thinking")))
    return parts


def in_the_background(session: Session) -> list[Part]:
    doing, parts = session.doing, []
    if number := len(doing.subagents):
        parts.append(Part(ngettext("%(number)s subagent", "%(number)s subagents", number) % {"number": number}))
    if number := len(doing.background):
        parts.append(Part(_("%(number)s in the background") % {"number": number}))
    return parts


def of_going_on(session: Session, now: datetime) -> list[Part]:
    """Of one that will go on by itself."""
    cause = Part(_("Usage limit") if session.has_stopped_at_a_limit else _("Interrupted by a restart"))
    at = session.goes_on_at or session.resets_at
    if at and at > now:
        return [cause, Part(_("goes on at %(time)s") % {"time": limit_words.clock(at)})]
    if session.goes_on_at and (hold := resume_holds.of(session, now)):
        return [cause, *_text(str(hold.text))]
    return [cause, Part(_("about to go on"))]


def of_last_turn(session: Session, after: Sequence[Part] = ()) -> list[Part]:
    """`after` is what stands before it in the line."""
    parts = []
    if session.has_failed:
        parts = [Part(_("Turn failed"), tone="bad"), *_text(session.ending_code)]
    elif words := limit_words.state_of(session):
        parts = [Part(words, tone="warn")]
    elif session.ending == "aborted":
        parts = [Part(_("Stopped"))]
    if session.last_words and audience.is_owner():
        room = _ROW_WIDTH - sum(_width_of(f"{each.words} · ") for each in (*after, *parts))
        parts.append(Part(_end_of(session.last_words, room), tone="last-words"))
    return parts


def of_progress(session: SessionPlans) -> list[Part]:
    if todos := session.todos:
        return [Part(f"{todos.done_count}/{len(todos)}")]
    plan = session.main
    if plan and plan.plan.is_current and plan.steps and plan.done_steps is not None:
        return [Part(f"{plan.done_steps}/{plan.steps}")]
    return []


def of_step(session: SessionPlans) -> list[Part]:
    if todos := session.todos:
        return _text(todos.current.title if todos.current else "")
    if session.main:
        return _text(session.main.step_title or session.main.plan.name)
    return []


def _tool_of(call: Call) -> str:
    """A command speaks for itself."""
    return "" if call.is_command and call.subject else call.tool


@lru_cache(maxsize=256)
def _end_of(text: str, room: int) -> str:
    """The last sentence, and as many before it as a row is likely to fit."""
    *earlier, end = [" ".join(each.split()) for each in _SENTENCE_END.split(markdown.plain(text))]
    while earlier and _width_of(f"{earlier[-1]} {end}") <= room:
        before = earlier.pop()
        end = before + end if before.endswith(tuple("。！？")) else f"{before} {end}"
    if earlier or len(end) > _LENGTH:
        return f"… {end[-_LENGTH:]}"
    return end


def _width_of(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(each) in "WF" for each in text)


def _text(words: str) -> list[Part]:
    return [Part(_shortened(words), tone="text")] if words else []


def _shortened(text: str) -> str:
    if len(text) <= _LENGTH:
        return text
    return text[:_LENGTH] + "…"
