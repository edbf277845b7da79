"""Putting the sample's sessions into the catalogue, and taking them out again."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import msgspec

from rabisite.builtin.sample import snapshots, sources, transcripts
from rabisite.builtin.sample.agent import KIND
from rabisite.runtime import live
from rabisite.sessions import agents, doing, events, hosts, requests, todos, topics, writer
from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.conversation import Entry
from rabisite.sessions.doing import Call, Doing
from rabisite.sessions.models import Host, Message, Request, Session

_FOR_GOOD = timedelta(days=36_500)
# It shows the panel of a session without a plan. With no row at all, lists would show it as unknown.
_BLANK = "sample-new"


def load(role_id: str, now: datetime) -> None:
    described = sources.read("sessions.json", now)
    conversations = transcripts.described(now)
    changes = sources.read_folder("changes", now)
    own_hosts = {name: _host(name, now) for name in dict.fromkeys(each["agent"] for each in described)}
    taken = set(Session.objects.filter(session_id__in=conversations).values_list("session_id", flat=True))
    for given in described:
        session_id = given["id"]
        if session_id in taken:
            continue
        entries = conversations[session_id]
        transcripts.write(session_id, entries)
        _add(own_hosts[given["agent"]], given, entries)
        if session_id in changes:
            snapshots.record(session_id, role_id, entries, changes[session_id])
    if not Session.objects.filter(session_id=_BLANK).exists():
        writer.apply(Session(host=own_hosts["DSH"], session_id=_BLANK, is_blank=True), events.Opened(), now)


def remove() -> None:
    own = list(Session.objects.filter(host__agent_type=KIND).values_list("session_id", flat=True))
    for model in (Request, Message):
        model.objects.filter(session_id__in=own).delete()
    snapshots.remove(own)
    Host.objects.filter(agent_type=KIND).delete()
    live.publish_on_commit([topics.HOSTS])


def _host(name: str, now: datetime) -> Host:
    host = hosts.of(agents.named(KIND), hosts.this_machine(), variant=name)
    Host.objects.filter(pk=host.pk).update(connected_until=now + _FOR_GOOD)
    return host


def _add(host: Host, given: dict[str, Any], entries: Sequence[Entry]) -> None:
    """Its row follows from its conversation, so the two agree."""
    last = entries[-1]
    prompts = [each for each in entries if each.role == "user"]
    at = last.time
    assert at is not None
    session = Session(host=host, session_id=given["id"], stored_title=given["title"], is_named=True)
    details = writer.place_of(given["repository"], is_here=False)
    details |= {"branch": given["branch"], "stored_todos": todos.from_items(given.get("todos"))}
    writer.apply(session, events.TurnBegan(), prompts[-1].time, turns=len(prompts) - 1, **details)
    if "ask" in given:
        asked = events.Asked(msgspec.convert(given["ask"], AgentAsk))
        writer.apply(session, asked, at)
        requests.note(session.session_id, "sample", asked.ask, at, channel=requests.DIRECT)
    elif given["state"] == Session.State.BUSY:
        writer.apply(session, events.Spoke(), at)
        writer.describe(session, stored_doing=doing.dump(_doing(given.get("doing", {}), last)))
    else:
        writer.apply(session, events.TurnEnded(last.ending or "completed", given.get("error", ""), last.text), at)
    if given["state"] == Session.State.ENDED:
        writer.apply(session, events.Closed(), at)


def _doing(given: dict[str, Any], last: Entry) -> Doing:
    running = [each for each in last.calls if each.result is None]
    return Doing(
        is_known=True,
        calls=tuple(Call(each.name, each.subject, "command" in each.arguments, last.time) for each in running),
        subagents=tuple(Call("Agent", each, since=last.time) for each in given.get("subagents", ())),
        background=tuple(Call("Bash", each, is_command=True, since=last.time) for each in given.get("background", ())),
        # No sign of life ever follows. With the time of one, a healthy session would soon count as silent.
        heard_at=last.time if given.get("isSilent") else None,
    )
