"""What stands in for a recap without a model: the last request, the last reply, and the plan."""

import contextlib
import itertools

from django.utils.translation import gettext as _

from plans.lookup import naming
from rabisite.runtime import db, markdown, tasks
from rabisite.sessions import catalogue, envelopes, transcripts
from rabisite.sessions.conversation import Entry, Excerpt
from rabisite.sessions.errors import AgentError
from rabisite.sessions.models import Session
from rabisite.sessions.todos import TodoList
from recap import answers, changes, sidecars, window

_MESSAGES, _ROOM = 20, 20_000
_REQUEST_LIMIT, _REPLY_LIMIT, _PLAN_LIMIT = 200, 300, 400

_reads: tasks.Shared[None] = tasks.Shared()


def quotes(excerpt: Excerpt) -> dict[str, str]:
    # What was said before the last request is no reply to it.
    latest = itertools.takewhile(lambda each: not _is_request(each), reversed(excerpt.messages))
    replies = (answers.without_thinking(each.text) for each in latest if each.role == "assistant")
    reply = next(filter(None, (" ".join(markdown.plain(each).split()) for each in replies)), "")
    request = window.Window.of(excerpt).goal
    return {"request": window.shortened(request, _REQUEST_LIMIT), "reply": window.shortened(reply, _REPLY_LIMIT)}


def _is_request(entry: Entry) -> bool:
    return entry.role == "user" and not (entry.is_aside or envelopes.is_wrapped(entry.text))


def plan_line(session_id: str) -> str:
    """The session's latest current plan, or else its to-dos, or else its latest plan."""
    rows = sorted(changes.plans_of(session_id), key=lambda row: not row.is_current)
    session = None if rows and rows[0].is_current else catalogue.find(session_id)
    if session and session.todos:
        return _todos_line(session.todos)
    if not rows:
        return ""
    row, listing, whole = rows[0], rows[0].listing, rows[0].cached_detail.whole
    parts = [row.summary.name, naming.status_label(row.summary)]
    if listing.steps and listing.done_steps is not None:
        parts.append(f"{listing.done_steps}/{listing.steps}")
    if following := row.is_current and ((whole and whole.next_action) or listing.step_title):
        parts.append(_("Next: %(action)s") % {"action": following})
    return window.shortened(" ".join(" · ".join(parts).split()), _PLAN_LIMIT)


def _todos_line(todos: TodoList) -> str:
    parts = [_("To-dos"), f"{todos.done_count}/{len(todos)}"]
    if todos.current:
        parts.append(_("Next: %(action)s") % {"action": todos.current.title})
    return window.shortened(" · ".join(parts), _PLAN_LIMIT)


async def prepare(session: Session) -> None:
    """Give the session a sidecar with its digest. One whose host cannot be asked gets the plan alone."""
    await tasks.wait_briefly(_reads.run(session.session_id, lambda: _read(session)), 0.3)


async def _read(session: Session) -> None:
    found = {}
    with contextlib.suppress(AgentError):
        found = quotes(await transcripts.excerpt(session.session_id, _MESSAGES, _ROOM))
    await db.write(sidecars.update, session, **found)
