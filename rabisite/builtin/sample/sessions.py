"""Putting the sample's sessions into the catalogue, and taking them out again."""

from datetime import datetime, timedelta
from typing import Any

import msgspec

from rabisite.builtin.sample.driver import KIND
from rabisite.runtime import live, paths
from rabisite.sessions import requests, todos, topics
from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.hooks import reports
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
    connected = {"connected_until": now + _FOR_GOOD}
    host = Host.objects.get_or_create(agent_type=KIND, home=given["agent"], defaults=connected)[0]
    at, folder = now - timedelta(minutes=given["minutesAgo"]), given["repository"]
    row = Session(host=host, session_id=given["id"], branch=given["branch"], updated_at=at)
    row.stored_title, row.is_named = given["title"], True
    row.cwd, row.repository = folder, folder
    row.workspace = row.repository_key = paths.workspace_identity(folder)
    row.stored_todos = todos.from_items(given.get("todos"))
    if "lastWords" in given:
        ending = "error" if "error" in given else "completed"
        reports.change(row, **reports.turn_ended(row, ending, at, given.get("error", ""), given["lastWords"]))
    reports.set_state(row, given["state"])
    if "ask" in given:
        requests.note(row.session_id, "sample", msgspec.convert(given["ask"], AgentAsk), at, channel=requests.DIRECT)
