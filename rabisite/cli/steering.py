"""`rabisite reply` and `rabisite stop`: they fill in the forms of a session's row, as the owner."""

import secrets
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import httpx
from django.urls import reverse
from django.utils import timezone

from plans.panel import deliveries
from rabisite.cli import running_site, typed_text
from rabisite.manager import limits
from rabisite.runtime import cleaning
from rabisite.runtime.datadir import StartError
from rabisite.sessions import catalogue, controls, messages
from rabisite.sessions.models import Message, Session

_ANSWER_SECONDS = 120
_LEAVING_SECONDS = 30  # An agent that the site resumes has to start first.
_LOOK_SECONDS = 0.05


def reply(session_id: str, text: str, *, now: bool, files: Sequence[Path]) -> None:
    """Print how far it has come. One that was refused, or may not have arrived, is an error."""
    session = _session_named(session_id)
    fields = {"sessionId": session.session_id, "text": typed_text.of(text), "nonce": secrets.token_hex(12)}
    if now:
        fields["when"] = "now"
    answer = _post("session-reply", fields, _uploads(files))
    message = Message.objects.get(message_id=answer["messageId"])
    _wait_until_it_has_left(message, session)
    delivery = deliveries.of_message(message, session, timezone.now())
    said = f"{delivery.word}. {delivery.why}".strip()
    if message.is_void or message.is_uncertain(timezone.now()):
        raise StartError(said)
    click.echo(said)


def stop(session_id: str) -> None:
    session = _session_named(session_id)
    if not (session.is_in_turn or session.goes_on_at):
        raise StartError("The session is not in a turn, so there is nothing to stop.")
    if session.is_in_turn and not session.can_be_stopped:
        raise StartError("This session cannot be stopped from here. Stop it in its agent.")
    _post("session-change", {"sessionId": session.session_id, "turn": controls.turn_of(session), "do": "stop"})
    click.echo("Stopped.")


def _session_named(typed: str) -> Session:
    given = cleaning.path(cleaning.identifier(typed_text.checked(typed)))
    for spelling in (given, cleaning.narrow(given), cleaning.narrow(given).lower()):
        if session := catalogue.find(spelling):
            return session
    raise StartError(f"There is no session {given!r}. `rabisite sessions` lists them.")


def _uploads(files: Sequence[Path]) -> list[tuple[str, Any]]:
    try:
        if not limits.are_kept_by([each.stat().st_size for each in files]):
            raise StartError("Attach at most 8 files, of 10 MiB each and 25 MiB in all.")
        return [("files", (typed_text.checked(each.name), each.read_bytes())) for each in files]
    except OSError as error:
        raise StartError(f"Cannot read {error.filename} ({error.strerror}).") from None


def _post(route: str, fields: dict[str, str], files: Sequence[tuple[str, Any]] = ()) -> dict[str, Any]:
    try:
        answer = running_site.post_form(reverse(route), _ANSWER_SECONDS, fields, files)
    except httpx.HTTPError:
        raise StartError("The site did not answer, so it may have done this. Look at the session's row.") from None
    if "message" in answer:
        raise StartError(answer["message"])
    return answer


def _wait_until_it_has_left(message: Message, session: Session) -> None:
    deadline = time.monotonic() + _LEAVING_SECONDS
    while True:
        session.reload()
        message.refresh_from_db()
        is_next = message.state == Message.State.QUEUED and messages.is_due(message, session)
        if not (is_next or message.state == Message.State.SENDING) or time.monotonic() > deadline:
            return
        time.sleep(_LOOK_SECONDS)
