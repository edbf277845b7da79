"""A page of the conversation, joined with what the site knows of it, so that each thing is shown once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import msgspec

from plans.panel.deliveries import Delivery
from rabisite.manager import key_of
from rabisite.pages.pane.subject import Pane
from rabisite.sessions import catalogue, envelopes, message_cards
from rabisite.sessions.conversation import Entry, TranscriptPage
from rabisite.sessions.gauges import LIMITED
from rabisite.sessions.models import Message, Request, Session, Turn
from rabisite.sessions.values import moment

Outgoing = tuple[Message, Delivery]

_WRITING_TAKES = timedelta(seconds=2)


@dataclass(frozen=True)
class Said:
    entry: Entry
    card: message_cards.MessageCard | None
    sender: Session | None  # The DSH session that its envelope names, if there is such a one.
    outgoing: Outgoing | None = None  # how far it has come, if it is a message from here that is still followed
    typed: str = ""  # of the task that it started

    @property
    def key(self) -> str:
        """A question and its answer share their `seq` with the entry that had the call."""
        is_part = self.entry.is_question or self.entry.is_aside
        return f"{self.entry.seq}:{key_of(self.entry.text)[:8]}" if is_part else str(self.entry.seq)


@dataclass(frozen=True)
class Conversation:
    said: list[Said]
    outbox: list[Outgoing]  # what is not among those yet
    typed: str  # a task's text, while the conversation lacks it

    @property
    def tells_of_a_failure(self) -> bool:
        return bool(self.said) and self.said[-1].entry.ending in Session.FAILURES


def of(pane: Pane, page: TranscriptPage, *, is_latest: bool) -> Conversation:
    entries, outbox = list(page.entries), []
    if pane.hosted and any(each.ending == "error" for each in entries):
        entries = _with_limits_named(entries, pane.hosted, is_latest=is_latest)
    if pane.controls:
        outbox = pane.controls.outbox
        if is_latest:
            entries = _without_open_questions(entries, pane.controls.requests)
    followed = {message.delivery_id: (message, delivery) for message, delivery in outbox}
    cards = [message_cards.card(entry.text) if entry.role == "user" else None for entry in entries]
    senders = catalogue.among([card.session_id for card in cards if card and card.adapter == "dsh"])
    said = []
    for entry, card in zip(entries, cards, strict=True):
        sender = senders.get(card.session_id) if card else None
        said.append(Said(entry, card, sender, followed.pop(_delivery_id_of(entry), None)))

    typed = pane.task.task.text if pane.task and not page.earlier else ""
    if typed and said and said[0].card and typed in said[0].entry.text:
        said[0] = replace(said[0], typed=typed)
    return Conversation(said, list(followed.values()), "" if said else typed)


def _with_limits_named(entries: list[Entry], session: Session, *, is_latest: bool) -> list[Entry]:
    """A transcript's line may call it an error where other lines show that it was a usage limit."""
    turns = Turn.objects.filter(session_id=session.session_id, ending=LIMITED)
    spans = list(turns.values_list("started_at", "ended_at"))
    named = []
    for entry in entries:
        at = moment(entry.at)
        is_in_such_a_turn = at is not None and any(end and start <= at <= end + _WRITING_TAKES for start, end in spans)
        is_the_present_one = is_latest and entry is entries[-1] and session.has_stopped_at_a_limit
        is_a_limit = entry.ending == "error" and (is_in_such_a_turn or is_the_present_one)
        named.append(msgspec.structs.replace(entry, ending=LIMITED) if is_a_limit else entry)
    return named


def _without_open_questions(entries: list[Entry], requests: Sequence[Request]) -> list[Entry]:
    """The form below asks them."""
    if any(each.kind == Request.Kind.QUESTION for each in requests):
        while entries and entries[-1].is_question:
            entries = entries[:-1]
    return entries


def _delivery_id_of(entry: Entry) -> str:
    if entry.role != "user":
        return ""
    envelope = envelopes.parse_plain(entry.text) or envelopes.parse(entry.text)
    return envelope.delivery_id if envelope else entry.prompt_id
