"""What a hook's or a tool's report changes in the catalogue, and when pages hear of it."""

from datetime import timedelta

import pytest
from django.utils import timezone

from rabisite.runtime import db, live
from rabisite.sessions import catalogue, topics
from rabisite.sessions.hooks import reports

pytestmark = pytest.mark.django_db(transaction=True)


async def test_news_is_announced_at_once_and_a_sign_of_life_a_moment_later(monkeypatch):
    live.start()
    now = timezone.now()
    await db.write(reports.note, "claude", "s", "/work", now)
    later = []
    publish_soon = live.publish_soon
    monkeypatch.setattr(live, "publish_soon", lambda *given: (later.append(given), publish_soon(*given)))
    with live.Subscription(topics.session("s")) as notices:
        await db.write(reports.note, "claude", "s", "/work", now, stored_title="A title")
        assert (await notices.take(20), later) == ([topics.session("s")], [])
        await db.write(reports.note, "claude", "s", "/work", now + timedelta(minutes=1), stored_title="A title")
        assert (await notices.take(20), len(later)) == ([topics.session("s")], 1)
    session = await db.read(catalogue.find, "s")
    assert (session.stored_title, session.cwd, session.updated_at) == ("A title", "/work", now + timedelta(minutes=1))
