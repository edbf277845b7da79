"""What a hook's or a tool's report changes in the catalogue, and when pages hear of it."""

import pytest

from rabisite.access.roles import Caller, Role
from rabisite.runtime import db, live
from rabisite.sessions import catalogue, events, topics
from rabisite.sessions.local.agent import ToolEnded
from rabisite.sessions.terminals import hooks
from tests.support.hosts import hear

pytestmark = pytest.mark.django_db(transaction=True)

LAPTOP = Caller("laptop (token)", Role.AGENT, is_program=True, token_name="laptop")


async def test_news_is_announced_at_once_and_a_sign_of_life_a_moment_later(monkeypatch):
    live.start()
    await db.write(hear, "claude", "s")
    later = []
    publish_soon = live.publish_soon
    monkeypatch.setattr(live, "publish_soon", lambda *given: (later.append(given), publish_soon(*given)))
    with live.Subscription(topics.session("s")) as notices:
        began = await db.write(hear, "claude", "s", events.TurnBegan("A title"))
        assert (await notices.take(20), later) == ([topics.session("s")], [])
        await db.write(hear, "claude", "s")
        assert (await notices.take(20), len(later)) == ([topics.session("s")], 1)
    session = await db.read(catalogue.find, "s")
    assert (session.stored_title, session.cwd) == ("A title", "/work")
    assert session.updated_at > began.updated_at


def test_each_config_folder_is_a_host_of_its_own(tmp_path):
    homes = [tmp_path / ".claude", tmp_path / ".claude-work"]
    for home in homes:
        hear("claude", home.name, transcript=home / "projects" / "p" / "s.jsonl")
    assert [catalogue.find(home.name).host.home for home in homes] == list(map(str, homes))


def test_another_machine_is_named_by_its_token_and_can_name_no_file_here(tmp_path):
    hear("claude", "s", transcript=tmp_path / "s.jsonl")
    hear("claude", "s", transcript=tmp_path / "secret.jsonl", caller=LAPTOP)
    session = catalogue.find("s")
    assert session.host.machine.name == "laptop"
    assert not session.works_here
    assert session.local.transcript == ""
    assert session.resume_arguments == ["claude", "--resume", "s"]


async def test_the_end_of_a_tool_call_redraws_no_list(monkeypatch):
    await db.write(hear, "claude", "s", events.TurnBegan())
    told = []
    monkeypatch.setattr(live, "publish_on_commit", told.extend)
    monkeypatch.setattr(live, "publish_soon", lambda *given: told.extend(given))
    await db.write(hooks.note_end, "s", ToolEnded("call"))
    assert told == [topics.transcript("s")]
