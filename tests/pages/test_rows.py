"""What a row's second line says."""

from datetime import timedelta

import pytest
from django.utils import timezone

from rabisite.access import audience
from rabisite.pages.listing import gists
from rabisite.sessions import doing
from rabisite.sessions.doing import Call, Doing
from rabisite.sessions.models import Session
from tests.support.hosts import new_host

pytestmark = pytest.mark.django_db

LONG = "It reads the rows in batches and joins their customers in the same query."


def session(**fields):
    return Session(host=new_host(agent_type="claude"), session_id="s", updated_at=timezone.now(), **fields)


def in_words(parts):
    return " · ".join(f"{each.words} {each.code}".strip() for each in parts)


@pytest.mark.parametrize(
    ("said", "line"),
    [
        ("It is **done**. Shall I `push`?", "It is done. Shall I push?"),
        (f"{LONG}\n\n- All 41 tests pass.\n- Shall I push?", "… All 41 tests pass. Shall I push?"),
        ("先" * 40 + "。还有两处术语需要你确认。", "… 还有两处术语需要你确认。"),
        ("改好了。还有两处。", "改好了。还有两处。"),
        ("x" * 300 + " end", "… " + "x" * 156 + " end"),
        ("---", ""),
    ],
)
def test_it_shows_how_the_last_message_ends_and_only_to_the_owner(said, line):
    idle = session(last_words=said)
    with audience.of(is_owner=True):
        assert in_words(gists.of_last_turn(idle)) == line
    with audience.of(is_owner=False):
        assert gists.of_last_turn(idle) == []


TAIL = Call("Bash", "tail -f log", is_command=True)


@pytest.mark.parametrize(
    ("fields", "minutes", "line"),
    [
        ({"is_known": True}, 1, "Thinking"),
        ({"is_known": False}, 1, ""),
        ({"is_known": True}, 11, "Silent for"),
        ({"is_known": True, "calls": (TAIL,)}, 11, "Silent for · tail -f log"),
        ({"is_known": True, "calls": (Call("Read", "a.py"), TAIL)}, 1, "Read a.py · 1 more"),
        ({"is_known": True, "subagents": (TAIL, TAIL), "background": (TAIL,)}, 1, "2 subagents · 1 in the background"),
    ],
)
def test_working_says_what_but_a_call_is_the_owners(fields, minutes, line):
    now = timezone.now()
    heard_at = now - timedelta(minutes=minutes)
    busy = session(reported="busy", stored_doing=doing.dump(Doing(heard_at=heard_at, **fields)))
    busy.updated_at = busy.state_at = heard_at
    with audience.of(is_owner=True):
        assert in_words(gists.of_work(busy, now)) == line
    with audience.of(is_owner=False):
        assert [each.code for each in gists.of_work(busy, now) if each.code] == []
