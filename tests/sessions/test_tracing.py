"""What follows when a message turns out never to have arrived."""

import pytest

from rabisite.sessions import events, messages, tracing, writer
from rabisite.sessions.conversation import ABSENT, Trace
from rabisite.sessions.models import Message
from tests.support.hosts import hear

pytestmark = pytest.mark.quick


def lose(message):
    """The site died in mid-send, and the transcript lacks the message."""
    message.move(Message.State.UNCERTAIN, [Message.State.QUEUED])
    tracing.record(message, Trace(ABSENT))
    return Message.objects.get().state


def test_a_reply_that_was_cut_off_is_sent_again_once(db):
    reply = messages.queue("one", "s", "Go on.", {"type": "user"}, kind=Message.Kind.REPLY)
    assert lose(reply) == "queued"
    assert lose(reply) == "refused"


def test_a_programs_prompt_that_was_cut_off_is_left_to_that_program(db):
    prompt = messages.queue("one", "s", "Go on.", {"type": "agent"}, kind=Message.Kind.PROMPT)
    assert lose(prompt) == "refused"


def test_a_reply_that_esc_dropped_does_not_wake_its_terminal(db):
    session = hear("codex", "s", events.TurnBegan())
    reply = messages.queue("one", "s", "Go on.", {"type": "user"}, kind=Message.Kind.REPLY)
    writer.apply(session, events.TurnEnded("aborted"))
    assert lose(reply) == "refused"
    assert reply.fault == "stopped"
