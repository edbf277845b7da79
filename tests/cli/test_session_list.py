"""`rabisite sessions`, while the sessions go on working."""

import json
from datetime import timedelta
from itertools import cycle
from unittest import mock

import pytest
from django.db import connection
from django.utils import timezone

from rabisite.cli import running_site, session_list
from rabisite.sessions.models import Session
from tests.support.hosts import new_host


@pytest.mark.django_db
@pytest.mark.parametrize("states", [("busy", "waiting"), ("waiting", "busy"), ("idle", "waiting", "busy")])
def test_a_session_that_changes_its_state_meanwhile_is_listed_once(states, monkeypatch, capsys):
    monkeypatch.setattr(running_site, "absence", mock.AsyncMock(return_value=""))
    host = new_host(listed=True, connected_until=timezone.now() + timedelta(days=1))
    Session.objects.create(host=host, session_id="s", is_blank=False, updated_at=timezone.now())
    next_states = cycle(states)

    def change_first(execute, sql, *rest):
        if sql.startswith("SELECT") and "host_session" in sql:
            Session.objects.update(reported=next(next_states))
        return execute(sql, *rest)

    with connection.execute_wrapper(change_first):
        session_list.show(as_json=True)
    assert [each["id"] for each in json.loads(capsys.readouterr().out)] == ["s"]


@pytest.mark.django_db
def test_a_bridges_session_is_not_working_once_the_site_has_crashed(monkeypatch, capsys):
    monkeypatch.setattr(running_site, "absence", mock.AsyncMock(return_value="The site is not running."))
    monkeypatch.setattr(session_list.watcher, "look_at_all", mock.AsyncMock())
    host = new_host(listed=True, connected_until=timezone.now() + timedelta(minutes=1))
    Session.objects.create(host=host, session_id="s", reported="busy", updated_at=timezone.now())
    session_list.show(as_json=True)
    assert [each["state"] for each in json.loads(capsys.readouterr().out)] == ["ended"]
