"""The sample's sessions, changes and tasks are real to the ordinary code, and go without a trace."""

from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from plans.models import Branch, Task
from rabisite.builtin import sample
from rabisite.builtin.models import Plan
from rabisite.builtin.sample import places, transcripts
from rabisite.machine import folders
from rabisite.sessions.changes import reading
from rabisite.sessions.models import Session, Span, Turn
from tests.support.waiting import until


@pytest.fixture
def folder(db, settings, tmp_path):
    settings.DATA_DIR = tmp_path / "data"
    return settings.DATA_DIR


def changes_of(session_id):
    return reading.of(list(Span.objects.filter(turn__session_id=session_id)))


def test_it_shows_mixed_sessions_with_true_changes_and_leaves_nothing(folder):
    assert (sample.load(), sample.load()) == (9, 0)
    sessions = list(Session.objects.filter(is_blank=False))
    assert Counter(each.state for each in sessions) == {"waiting": 4, "idle": 6, "busy": 4, "ended": 2}
    for session in sessions:
        entries = transcripts.read(session)
        assert any(each.calls for each in entries), session
        assert [each.at for each in entries] == sorted(each.at for each in entries), session
    in_an_hour = timezone.now() + timedelta(hours=1)
    assert [each.session_id for each in sessions if each.silent_since(in_an_hour)] == ["sample-suite"]
    found = changes_of("sample-rounding")
    assert found.paths == ["src/money.js", "test/cart.test.js", "test/money.test.js"]
    assert (found.added, found.removed) == (27, 2)

    assert sample.remove()
    assert [model for model in (Session, Turn, Task, Plan) if model.objects.exists()] == []
    assert [each for each in folder.rglob("*") if each.is_file()] == []


def test_it_loads_without_git(folder, monkeypatch):
    monkeypatch.setenv("PATH", "")
    sample.load()
    assert changes_of("sample-rounding").obstacles == {Span.Obstacle.NO_GIT}
    assert not Branch.objects.exists()


def test_it_completes_an_earlier_sample_and_keeps_its_plans(folder):
    sample.load()
    folders.delete(places.folder())
    Task.objects.all().delete()
    Plan.objects.filter(plan_id__in=["export", "gift-notes"]).delete()
    Plan.objects.filter(plan_id="mail").update(title="Mine")
    assert transcripts.read(Session.objects.get(session_id="sample-search"))[-1].text.endswith("pull request?")
    assert sample.load() == 2
    assert Plan.objects.get(plan_id="mail").title == "Mine"
    assert (Session.objects.count(), Task.objects.count()) == (17, 2)


def test_its_kept_task_starts_nothing_and_the_finished_one_can_be_merged(start_site):
    site = start_site()
    site.http.post("/sample/")

    def page(plan_id):
        return site.page("/task/", as_owner=True, roleId="sample-orchard", planId=plan_id)

    kept = {"roleId": "sample-orchard", "planId": "gift-notes", "attempt": 0, "do": "start"}
    until(lambda: page("export").all("#merge"))
    assert "(sample)" in site.owner.post("/task/change/", data=kept).text
    site.submit(page("export"), "#merge", as_owner=True)
    until((site.folder / "sample/orchard-shop/test/export.test.js").is_file)
