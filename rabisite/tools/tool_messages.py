"""Giving a session its messages, and their pictures, in a plan tool's result."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db import transaction

from plans.feedback import delivery, wording
from plans.models import PlanKey
from rabisite.manager import wire
from rabisite.runtime import db, pictures
from rabisite.runtime.pictures import Pictures
from rabisite.runtime.strings import Json
from rabisite.sessions import inbox, messages, sender
from rabisite.sessions.inbox import Inbox
from rabisite.sessions.models import Message

RESULT_BYTES = 9000  # Codex cuts the middle out of a longer result.

_HISTORY = 10
_BYTES_OF_AN_ID = 50
_MORE = "The user has written more. Call read_plan again before you do anything else."
_STEERED = "The user has written more, which follows this result. Read that before you do anything else."
_HELD_UP = "The user has written more, which reaches you after this turn. Do nothing else, and end your turn."


@dataclass(frozen=True)
class OpenPlan:
    """A plan as a tool has just read it."""

    key: PlanKey
    plan: wire.Plan
    feedback: Sequence[wire.Feedback]  # newest first

    def record_of(self, message: Message) -> wire.Feedback | None:
        if (message.source, message.role_id, message.plan_id) != self.key:
            return None
        return next((each for each in self.feedback if each.id == message.feedback_id), None)


@dataclass
class News:
    """What one result takes out of the session's inbox."""

    taken: list[tuple[Message, Json]] = field(default_factory=list)  # in order, each as the model reads it
    carriers: list[Message] = field(default_factory=list)  # those, and the ones that bring only pictures
    pictures: Pictures = field(default_factory=Pictures)
    more: str = ""  # What to do, if the user has written something that the model still lacks.

    @property
    def entries(self) -> list[Json]:
        return [entry for _message, entry in self.taken]

    @property
    def receipts(self) -> Json:
        """The transcript shows by these ids that the model has the messages."""
        found = {
            "delivery_ids": [message.delivery_id for message in self.carriers],
            "pictures_below": [each.name for each in self.pictures.shown],
            "pictures_that_cannot_be_shown": list(self.pictures.left_out),
        }
        return {name: value for name, value in found.items() if value}


def size_of(value: object) -> int:
    return len(wire.dump(value).encode())


async def look(session_id: str, source: str, opened: OpenPlan | None) -> Inbox:
    await inbox.follow(session_id)
    if opened and opened.feedback:  # The cache may not have read the latest yet.
        await db.write(delivery.queue_messages, opened.key, opened.plan, opened.feedback)
    return await db.read(inbox.for_a_tool, session_id, source)


async def take(session_id: str, waiting: Inbox, opened: OpenPlan | None, room: int, *, at_least_one: bool) -> News:
    """Take the first of the `waiting` messages, as far as they fit into `room` bytes."""
    earlier = await db.read(_lacking_pictures, session_id)
    chosen: list[tuple[Message, Json]] = []
    count = sum(len(each.picture_files) for each in earlier)
    for message in waiting.ready:
        entry = _entry_for(message, opened)
        room -= size_of(entry) + _BYTES_OF_AN_ID
        count += len(message.picture_files)
        if count > pictures.AT_ONCE or (room < 0 and (chosen or not at_least_one)):
            break
        chosen.append((message, entry))
    showing = [*earlier, *(message for message, _entry in chosen if message.showing)]
    loaded = {each.pk: await sender.pictures_of(each, pictures.ROOM // len(showing)) for each in showing}
    news = News()
    if chosen or earlier:
        news = await db.write(_hand_over, earlier, chosen, loaded)
    if len(news.taken) < len(waiting.ready):
        news.more = _MORE
    elif waiting.is_steered:
        news.more = _STEERED
    elif waiting.is_held_up:
        news.more = _HELD_UP
    return news


def history(opened: OpenPlan, news: News, room: int) -> list[Json]:
    """The latest of the thread, oldest first, without what the model is still to get or is not to get at all."""
    taken = {message.pk for message, _entry in news.taken}
    known = delivery.messages_of(opened.key)
    found: list[Json] = []
    for record in opened.feedback[:_HISTORY]:
        message = known.get(record.id)
        if message and (message.pk in taken or message.is_in_agents_queue or not message.is_with_agent):
            continue
        room -= size_of(entry := _said(record))
        if room < 0 and (found or taken):
            break
        found.append(entry)
    return found[::-1]


def _lacking_pictures(session_id: str) -> list[Message]:
    """Messages whose words went ahead in a hook, with as many pictures as one result holds."""
    due = Message.objects.filter(session_id=session_id, showing=Message.Showing.DUE).order_by("pk")
    found: list[Message] = []
    for message in due.filter(state__in=Message.WITH_AGENT).exclude(followers__state__in=Message.WITH_AGENT):
        has_room = sum(len(each.picture_files) for each in [*found, message]) <= pictures.AT_ONCE
        if has_room and not message.is_in_agents_queue:
            found.append(message)
    return found


@transaction.atomic
def _hand_over(earlier: list[Message], chosen: list[tuple[Message, Json]], loaded: dict[int, Pictures]) -> News:
    news = News()
    for message, entry in chosen:
        if not messages.note_handed(message):  # It has gone another way, and the later ones must follow it.
            break
        if message.is_late:
            entry["late"] = message.lateness
        news.taken.append((message, entry))
    news.carriers = [*map(messages.for_pictures_of, earlier), *(each for each, _entry in news.taken)]
    for message in news.carriers:
        if its := loaded.get(message.pictures_of_id or message.pk):
            message.note_pictures(are_shown=not its.left_out)
            news.pictures = Pictures(news.pictures.shown + its.shown, news.pictures.left_out + its.left_out)
    return news


def _entry_for(message: Message, opened: OpenPlan | None) -> Json:
    record = opened and opened.record_of(message)
    if not (opened and record):
        said = {"from": "user", "about_the_plan": message.sender.get("planName"), "text": message.body}
        said["files"] = [each["path"] or each["name"] for each in message.attachments]
        return {name: text for name, text in said.items() if text}
    more = {"covers": wording.scope(opened.plan, record), "to_open": wording.other_files(opened.key, record)}
    return _said(record) | {name: text for name, text in more.items() if text}


def _said(record: wire.Feedback) -> Json:
    said: Json = {"from": record.author, "text": record.text}
    if record.attachments:
        said["files"] = [each.name for each in record.attachments]
    return said
