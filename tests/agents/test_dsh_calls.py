"""Which of its bridge's calls DSH's driver makes for a message."""

import contextlib
import json
from datetime import timedelta

import pytest
from django.utils import timezone

from rabisite.agents.dsh.link import BridgeLink, Frame, typed
from rabisite.runtime import db
from rabisite.sessions import events, messages, writer
from rabisite.sessions.models import Message
from tests.support.hosts import new_host

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.parametrize("kind", [{"command": "/compact"}, {"is_urgent": True}])
async def test_a_bridge_that_only_queues_prompts_is_not_given_one_instead(kind):
    queued = []

    async def answer(text):
        call = json.loads(text)
        reply = {"error": {"code": "unknown", "message": "The bridge is too old."}}
        if call["call"] == "prompt":
            queued.append(call["data"])
            reply = {"data": True}
        link.receive(typed({"id": call["id"]} | reply, Frame))

    later = timezone.now() + timedelta(hours=1)
    host = await db.write(new_host, home="dsh", connected_until=later)
    await db.write(writer.store, host, [events.Report(id="s")])
    link = BridgeLink(host.pk, answer)
    link.open()
    message = await db.write(messages.queue, "m", "s", "/compact", {}, kind=Message.Kind.REPLY, **kind)
    with contextlib.closing(link):
        await messages.hand_over(message)
    assert message.state == Message.State.REFUSED
    assert "too old" in message.detail
    assert queued == []
