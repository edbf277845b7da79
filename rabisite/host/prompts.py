"""Queuing a prompt in a session, at most once for each id."""

import asyncio
import contextlib
from collections.abc import Mapping
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from rabisite import manager
from rabisite.host import catalogue, envelopes, link, relayed, sessions, transcripts
from rabisite.host.agents import doors
from rabisite.host.errors import Fault, HostError
from rabisite.host.models import Prompt, Session
from rabisite.runtime import db, leases, live, tasks

State = Prompt.State

_MARGIN = timedelta(seconds=5)
_RECEIPT_SECONDS = 10
_STARTED_AT = timezone.now()


class IdInUse(Exception):
    """The id belongs to a prompt with another session or text."""

    def __init__(self, prompt: Prompt) -> None:
        super().__init__(prompt.prompt_id)
        self.prompt = prompt


async def send(
    prompt_id: str, session_id: str, body: str, source: Mapping[str, str], *, if_idle_until: datetime | None = None
) -> Prompt:
    """Queue `body` in an envelope from `source`, and return the record. Only a refused id is ever sent again.

    With `if_idle_until`, it is refused rather than wait behind a turn, or be sent after that time.
    """
    prompt = Prompt(prompt_id=prompt_id, session_id=session_id, digest=manager.key_of(session_id, body))
    return await tasks.finish(_send(prompt, body, source, if_idle_until))


def budget() -> timedelta:
    """The longest that a send can take: finding the session, and then the call."""
    return (
        2 * timedelta(seconds=manager.config.budgets().operation if relayed.is_in_use() else link.CALL_SECONDS)
        + _MARGIN
    )


def declare(prompt_id: str, *, arrived: bool) -> None:
    """A hook has passed the prompt on, or a person has looked for it in its session."""
    unsettled = Prompt.objects.filter(prompt_id=prompt_id, state__in=(State.SENDING, State.UNCERTAIN))
    unsettled.update(state=State.DONE if arrived else State.REFUSED, fault="" if arrived else Fault.LOST, detail="")
    live.publish_on_commit([_declared(prompt_id)])


@transaction.atomic
def note_delivered(prompt_id: str, session_id: str, body: str) -> None:
    """The session has been given `body` in some other way, so it is not to be sent."""
    now = timezone.now()
    fields = {"session_id": session_id, "digest": manager.key_of(session_id, body), "started_at": now, "deadline": now}
    Prompt.objects.update_or_create(prompt_id=prompt_id, defaults=fields | {"state": State.DONE, "fault": ""})


async def doubt_the_orphans() -> None:
    """A lone process need not wait for the deadlines of what the one before it was sending."""
    if leases.is_alone():
        orphans = Prompt.objects.filter(state=State.SENDING, started_at__lt=_STARTED_AT)
        await db.write(orphans.update, state=State.UNCERTAIN)
    await asyncio.Event().wait()


async def settle(prompt: Prompt) -> Prompt:
    """Look for an uncertain prompt in its session. It stays uncertain while the host cannot say."""
    if prompt.is_uncertain(timezone.now()):
        with contextlib.suppress(HostError):
            arrived = (await transcripts.trace(prompt.session_id, prompt.prompt_id)).arrived
            state, error = (State.DONE, None) if arrived else (State.REFUSED, HostError(Fault.LOST))
            return await db.write(_record, prompt, state, error)
    return prompt


async def settle_all(bridge: link.Link) -> None:
    """When a host comes back, its transcripts say what became of the prompts that were under way."""
    await bridge.listed.wait()
    its = catalogue.rows().filter(host_id=bridge.host_id).values("session_id")
    unsettled = Prompt.objects.filter(state__in=(State.SENDING, State.UNCERTAIN), session_id__in=its)
    for prompt in await db.read(list, unsettled):
        await settle(prompt)


async def _send(prompt: Prompt, body: str, source: Mapping[str, str], if_idle_until: datetime | None) -> Prompt:
    if holder := await db.write(_claim, prompt, timezone.now()):
        return await settle(holder)
    try:
        session = await sessions.known(prompt.session_id)
        if session.reported == Session.State.ARCHIVED:
            raise HostError(Fault.ARCHIVED)
        if if_idle_until and timezone.now() > if_idle_until:  # The machine has slept.
            raise HostError(Fault.TOO_LATE)
    except HostError as error:
        return await db.write(_record, prompt, State.REFUSED, error)
    if session.host.target:
        outcome = await relayed.send(session, prompt.prompt_id, body, source)
        failure = HostError(Fault.MANAGER, str(outcome.problem)) if outcome.problem else None
        return await db.write(_record, prompt, outcome.state, failure)
    text = envelopes.write(source, body, prompt.prompt_id, timezone.now())
    try:
        if session.host.is_hooked:
            doors.of(prompt.session_id).put(prompt.prompt_id, text)
            return await _receipt(prompt)
        asked = {
            "sessionId": prompt.session_id,
            "promptId": prompt.prompt_id,
            "text": text,
            "ifIdle": bool(if_idle_until),
        }
        await sessions.bridge_of(session).call("prompt", asked, bool)
    except HostError as error:
        return await db.write(_record, prompt, State.UNCERTAIN if error.is_uncertain else State.REFUSED, error)
    return await db.write(_record, prompt, State.DONE, None)


async def _receipt(prompt: Prompt) -> Prompt:
    """The hook confirms what it has passed on, perhaps to another process."""
    settled = Prompt.objects.filter(prompt_id=prompt.prompt_id).exclude(state=State.SENDING)
    with live.Subscription(_declared(prompt.prompt_id)) as notices:
        if not await db.read(settled.exists):
            await notices.take(_RECEIPT_SECONDS)
    return await db.write(_record, prompt, State.UNCERTAIN, HostError(Fault.GONE))


def _declared(prompt_id: str) -> live.Topic:
    return ("prompt", prompt_id)


@transaction.atomic
def _claim(prompt: Prompt, now: datetime) -> Prompt | None:
    """Take the right to send. Returns None if taken, else the row that holds it."""
    prompt.started_at = now
    fields: dict[str, object] = {"session_id": prompt.session_id, "digest": prompt.digest}
    fields |= {"state": State.SENDING, "fault": "", "detail": "", "started_at": now}
    fields["deadline"] = now + budget()
    if Prompt.objects.filter(prompt_id=prompt.prompt_id, state=State.REFUSED).update(**fields):
        return None
    row, created = Prompt.objects.get_or_create(prompt_id=prompt.prompt_id, defaults=fields)
    if row.digest != prompt.digest:
        raise IdInUse(row)
    return None if created else row


def _record(prompt: Prompt, state: str, error: HostError | None) -> Prompt:
    """Settle this attempt, unless something else has."""
    same = Prompt.objects.filter(prompt_id=prompt.prompt_id)
    still_open = same.filter(Q(state=State.SENDING) | Q(state=State.UNCERTAIN), started_at=prompt.started_at)
    still_open.update(state=state, fault=error.fault if error else "", detail=error.detail if error else "")
    return same.get()
