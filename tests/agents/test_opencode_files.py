"""What the site makes of OpenCode's database, its plugin's events and its config folder."""

import json
import os
import shutil
import subprocess
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from rabisite.agents.opencode import hooks, notes, tokens
from rabisite.agents.opencode.agent import OpenCode
from rabisite.sessions import states
from rabisite.sessions.errors import AgentError
from rabisite.sessions.gauges import Limit
from rabisite.sessions.local.agent import HookOutput
from rabisite.sessions.local.scanning import FileToRead
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.sightings import Activity
from tests.support.commands import call_command
from tests.support.opencode_store import TOKENS, Store

AGENT = OpenCode()
ABORTED = {"name": "MessageAbortedError", "data": {"message": "Aborted"}}


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "数据 #1" / "opencode.db")
    store.add_session("s")
    return store


@pytest.fixture
def session(store):
    return LocalSession("s", str(store.path))


def tool(name, **state):
    return {"type": "tool", "tool": name, "callID": "call", "state": {"status": "completed"} | state}


def test_the_conversation_is_paged_without_gaps_and_without_what_was_undone(store, session):
    store.prompt("s", "One", {"type": "text", "text": "A file's content", "synthetic": True})
    store.reply("s", "Half", tool("bash", output="cut \ud83d", metadata={"exit": 1}), error=ABORTED)
    store.prompt("s", "Two")
    store.reply("s", "Summed up", mode="compaction")
    store.undo("s", store.prompt("s", "Undone"))
    entries, before = [], None
    while (page := AGENT.transcripts.page(session, before, 1, 100)).earlier:
        entries, before = [*page.entries, *entries], page.earlier
    entries = [*page.entries, *entries]
    said = [(each.role, each.text or each.ending) for each in entries]
    assert said == [
        ("user", "One"),
        ("assistant", "Half"),
        ("ending", "aborted"),
        ("user", "Two"),
        ("summary", "Summed up"),
    ]
    assert entries[1].failed_calls == 1


def test_a_message_has_reached_the_model_only_after_a_reply_to_it(store, session):
    earlier = store.prompt("s", "Earlier")
    assert AGENT.transcripts.look_for(session, "message-one") == "absent"
    asked = store.prompt("s", "Words [message-one]")
    store.reply("s", "To the earlier one", parentID=earlier)
    store.add("s", {"role": "assistant", "parentID": asked, "error": ABORTED})
    store.add("s", {"role": "assistant", "parentID": asked}, tool("bash"))  # a `!` command
    store.reply("s", "Summed up", mode="compaction")
    assert AGENT.transcripts.look_for(session, "message-one") == "conversation"
    store.reply("s", "Heard.")
    assert AGENT.transcripts.look_for(session, "message-one") == "model"


def test_an_undone_message_was_taken_back_unless_the_terminal_never_showed_it(store, session):
    unshown = {"type": "text", "text": "Other words [message-two]", "synthetic": True}
    store.delete("s", store.prompt("s", "Words [message-one]"))
    store.delete("s", store.prompt("s", "Typed", unshown))
    assert AGENT.transcripts.look_for(session, "message-one") == "removed"
    assert AGENT.transcripts.look_for(session, "message-two") == "absent"
    store.execute("DROP TABLE event")
    assert AGENT.transcripts.look_for(session, "message-one") == "absent"


def status_after_a_look(session, status):
    [seen] = AGENT.sight([session])
    return states.after(status, seen, datetime.now(UTC) + timedelta(seconds=3))


def test_undo_counts_as_a_stop_and_takes_the_last_words_away(store, session):
    asked = store.prompt("s", "Work")
    store.reply("s", "Made it.")
    status = status_after_a_look(session, states.Status())
    assert status.ending == "completed"
    store.undo("s", asked)
    status = status_after_a_look(session, status)
    assert status.ending == "aborted"
    assert not status.last_words
    assert status_after_a_look(session, status) == status


@pytest.mark.parametrize(("seconds_idle", "activity"), [(0, None), (5, Activity.IDLE)])
def test_a_turn_is_not_over_while_its_failure_may_still_be_stored(store, session, monkeypatch, seconds_idle, activity):
    store.prompt("s", "Work")
    store.reply("s", "", time={"created": int(time.time() * 1000) + 100})

    def open_sessions(_database):
        note = notes.Note("s", Activity.IDLE, (time.time() - seconds_idle) * 1000)
        return {"s": notes.OpenSession(note, {})}

    monkeypatch.setattr(notes, "open_sessions", open_sessions)
    [seen] = AGENT.sight([session])
    assert seen.activity == activity


@pytest.mark.parametrize("content", [None, b"", b"no database" * 100], ids=["missing", "empty", "broken"])
def test_a_database_that_cannot_be_read_settles_nothing(tmp_path, content):
    file = tmp_path / "opencode.db"
    if content is not None:
        file.write_bytes(content)
    session = LocalSession("s", str(file))
    with pytest.raises(AgentError):
        AGENT.transcripts.look_for(session, "message-one")
    assert AGENT.facts_of(session).size == -1
    assert file.exists() == (content is not None)


def test_a_note_does_not_count_once_another_program_has_its_process_id(store, session):
    store.prompt("s", "Work")
    folder = notes.folder_beside(store.path)
    folder.mkdir()
    left = {"pid": os.getpid(), "sessions": [{"id": "s", "activity": "busy", "since": 1}]}
    (folder / "left.json").write_text(json.dumps(left), encoding="utf-8")
    (folder / "broken.json").write_text("{", encoding="utf-8")
    [seen] = AGENT.sight([session])
    assert seen.activity == Activity.GONE
    assert (seen.facts.name, seen.facts.first_prompt) == ("", "Work")


def test_a_subagents_tokens_are_its_sessions_and_a_fork_pays_only_for_its_own(store):
    store.add_session("helper", parent="s")
    store.add_session("fork", folder="/other")
    for each in ("s", "helper", "fork"):
        store.prompt(each, "Work")
        store.reply(each, "Done.")
    store.add("fork", {"role": "assistant", "tokens": TOKENS, "time": {"created": 1, "completed": 2}})
    read = tokens.read(FileToRead(str(store.path), "", store.path.stat().st_size))
    paid = sorted((each.session_id, each.is_a_subagents, each.output) for each in read.replies)
    assert paid == [("fork", False, 40), ("s", False, 40), ("s", True, 40)]
    assert read.folders == {"s": "/work", "fork": "/other"}


def test_a_fork_names_the_session_that_it_came_from(store):
    store.prompt("s", "Work")
    store.fork("s", "first")
    store.fork("s", "second")
    store.prompt("first", "More")
    store.fork("first", "third")
    store.prompt("s", "Later")
    expected = {"s": "", "first": "s", "second": "s", "third": "first"}
    origins = {each: AGENT.facts_of(LocalSession(each, str(store.path))).forked_from for each in expected}
    assert origins == expected


def asked(**request):
    event = {"event": "Ask", "session_id": "s", "asker_id": "s", "request_id": "per"}
    return hooks.read(event | request, "terminal").event.ask


def test_a_permission_shows_every_argument_and_cannot_be_answered_without_them():
    request = {"id": "per", "permission": "bash", "patterns": ["rm x"], "metadata": {"command": "rm x"}}
    ask = asked(request=request | {"input": {"command": "rm x", "workdir": "/"}})
    assert {each.name: each.text for each in ask.arguments} == {"command": "rm x", "cwd": "/"}
    assert not ask.is_partial
    assert asked(request={"id": "per", "permission": "shop_buy", "patterns": ["*"]}).is_partial
    assert asked().is_partial


@pytest.mark.parametrize("given", [{}, {"event": "Open"}, {"event": "New", "session_id": "s"}, {"event": 1}])
def test_an_event_that_is_not_the_plugins_is_ignored(given):
    assert hooks.read(given, "terminal") == HookOutput()


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "my 设置"))
    return Path(tmp_path, "my 设置", "opencode", "plugins", "rabisite.js")


def test_its_one_file_is_installed_checked_repaired_and_removed(data, plugin):
    call_command(data, "install-agent", "opencode").check_returncode()
    assert [each for each in plugin.parents[2].rglob("*") if each.is_file()] == [plugin]
    installed = plugin.read_bytes()
    assert "OpenCode: Its hooks are installed" in call_command(data, "doctor").stdout
    plugin.write_bytes(installed.replace(b"main.js", b"moved.js"))
    assert "out of date" in call_command(data, "doctor").stdout
    call_command(data, "install-agent", "opencode").check_returncode()
    assert plugin.read_bytes() == installed
    assert "is removed from OpenCode" in call_command(data, "uninstall").stdout
    assert not plugin.exists()


def test_a_plugin_of_the_same_name_that_the_user_wrote_is_left_alone(data, plugin):
    plugin.parent.mkdir(parents=True)
    plugin.write_text("// Mine", encoding="utf-8")
    assert "was not written by rabisite" in call_command(data, "install-agent", "opencode").stderr
    assert "nothing of rabisite" in call_command(data, "install-agent", "opencode", "--remove").stdout
    assert plugin.read_text(encoding="utf-8") == "// Mine"


@pytest.mark.skipif(not shutil.which("sleep"), reason="There is no `sleep` to stand in for OpenCode.")
@pytest.mark.parametrize("terminal", ["without the plugin", "with the plugin", "in another folder", "the site's run"])
def test_a_session_is_not_resumed_beside_a_terminal_that_may_have_it(store, tmp_path, terminal):
    program = shutil.copy(shutil.which("sleep"), tmp_path / "opencode")
    cwd = tmp_path.parent if terminal == "in another folder" else tmp_path
    variables = {"RABISITE_RUN": "mark"} if terminal == "the site's run" else {}
    with subprocess.Popen([program, "60"], cwd=cwd, env=variables) as process:
        if terminal == "with the plugin":
            notes.folder_beside(store.path).mkdir()
            (notes.folder_beside(store.path) / f"{process.pid}-a.json").touch()
        may_be_open = AGENT.may_be_open_unseen(LocalSession("s", str(store.path), str(tmp_path)))
        process.kill()
    assert may_be_open == (terminal == "without the plugin")


RESET = datetime(2030, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("error", "limit"),
    [
        ({"type": "usage_limit_reached", "resets_at": RESET.timestamp()}, Limit(RESET)),
        ({"type": "usage_limit_reached"}, None),
        ({"type": "insufficient_quota", "resets_at": RESET.timestamp()}, None),
    ],
)
def test_only_a_failure_with_a_reset_is_a_limit(store, session, error, limit):
    store.prompt("s", "Go")
    store.reply("s", "", error={"name": "APIError", "data": {"responseBody": json.dumps({"error": error})}})
    assert AGENT.facts_of(session).turn_end.limit == limit
    said = AGENT.transcripts.page(session, None, 5, 100).entries[-1]
    assert (said.ending == "limited") is bool(limit)


def test_a_terminal_that_waits_goes_on_by_itself_and_keeps_its_context(store, session, monkeypatch):
    store.prompt("s", "Go")
    store.reply("s", "Begun", providerID="p", finish="tool-calls")
    store.add("s", {"role": "assistant", "time": {"created": int(time.time() * 1000) + 1000}})
    until = RESET.timestamp() * 1000
    note = notes.Note("s", Activity.IDLE, time.time() * 1000, until=until, sizes={"p/m": 4290})
    monkeypatch.setattr(notes, "open_sessions", lambda _path: {"s": notes.OpenSession(note, {})})
    [seen] = AGENT.sight([session])
    assert seen.facts.turn_end.limit == Limit(RESET, goes_on_by_itself=True)
    assert seen.facts.gauges.context_percent == 50
    hook = hooks.read({"event": "Stop", "session_id": "s", "until": until}, "terminal")
    assert hook.event.limit == seen.facts.turn_end.limit
