"""Putting the sample's sessions into the catalogue, and taking them out again."""

from datetime import datetime, timedelta
from typing import Any

import msgspec

from rabisite.builtin.sample.agent import KIND
from rabisite.runtime import live
from rabisite.sessions import agents, events, hosts, requests, todos, topics, writer
from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.models import Host, Message, Request, Session

_FOR_GOOD = timedelta(days=36_500)


def load(described: list[dict[str, Any]], now: datetime) -> None:
    for each in described:
        if not Session.objects.filter(session_id=each["id"]).exists():
            _add(each, now)


def remove() -> None:
    own = Session.objects.filter(host__agent_type=KIND).values("session_id")
    for model in (Request, Message):
        model.objects.filter(session_id__in=own).delete()
    Host.objects.filter(agent_type=KIND).delete()
    live.publish_on_commit([topics.HOSTS])


def _add(given: dict[str, Any], now: datetime) -> None:
    host = hosts.of(agents.named(KIND), hosts.this_machine(), variant=given["agent"])
    Host.objects.filter(pk=host.pk).update(connected_until=now + _FOR_GOOD)
    at = now - timedelta(minutes=given["minutesAgo"])
    session = Session(host=host, session_id=given["id"], stored_title=given["title"], is_named=True)
    details = writer.place_of(given["repository"], is_here=False) | {"branch": given["branch"]}
    writer.apply(session, events.TurnBegan(), at, stored_todos=todos.from_items(given.get("todos")), **details)
    if "lastWords" in given:
        ending = "error" if "error" in given else "completed"
        writer.apply(session, events.TurnEnded(ending, given.get("error", ""), given["lastWords"]), at)
    if "ask" in given:
        asked = events.Asked(msgspec.convert(given["ask"], AgentAsk))
        writer.apply(session, asked, at)
        requests.note(session.session_id, "sample", asked.ask, at, channel=requests.DIRECT)
    if given["state"] == Session.State.ENDED:
        writer.apply(session, events.Closed(), at)
