"""Tasks that start at a time, or repeat."""

from datetime import timedelta

from django.utils import timezone

from plans.models import Repeat, Task
from plans.starting import repeating
from tests.support.waiting import let_pass, until


def pane_of(site, repeat, *, as_owner=True):
    return site.page("/session/", as_owner=as_owner, repeatId=repeat["repeatId"])


def press(site, repeat, action):
    data = {"repeatId": repeat["repeatId"], "do": action}
    return site.owner.post("/task/repeat/", data=data, headers={"HX-Request": "true"})


def fall_due(site, **ago):
    """As after a sleep of that length."""
    due_at = timezone.now() - timedelta(**ago)
    site.call(lambda: Repeat.objects.get().change(next_at=due_at))
    until(lambda: site.call(Repeat.objects.get).next_at > timezone.now())
    return due_at


def test_missed_times_make_one_task_and_none_is_made_beside_the_last(desk, agent):
    site = desk.site
    site.wait_until_fresh()
    repeat = desk.new("Nightly\ndo: begin gate", repeat="0 3 1 1 *", zone="Asia/Shanghai")
    assert site.page("/").text("[data-group=waiting] .gist") == "Repeats: 0 3 1 1 * (Asia/Shanghai)"
    assert site.call(Repeat.objects.get).next_at.hour == 19

    first = fall_due(site, days=800)
    until(lambda: agent.heard("Nightly"))
    fall_due(site, minutes=1)
    assert "still at work" in pane_of(site, repeat).text("[data-key=skipped]")
    assert "still at work" in press(site, repeat, "run").text

    agent.release("gate")
    until(lambda: pane_of(site, repeat).text("#runs .stage") == "Not finished")
    site.call(Repeat.objects.update, next_at=first)
    site.call(lambda: repeating.make_if_due(Repeat.objects.get().pk, timezone.now()))
    assert site.call(Task.objects.count) == 1

    assert [press(site, repeat, "run").status_code for _click in range(2)] == [200, 409]
    until(lambda: len(agent.heard("Nightly")) == 2)


def test_only_the_owner_reads_pauses_changes_and_removes_it(desk):
    site = desk.site
    site.wait_until_fresh()
    repeat = desk.new("Nightly\nThe secret", repeat="@daily", nonce="same")
    assert desk.new("Nightly\nThe secret", repeat="@daily", nonce="same") == repeat
    next_form = site.page("/task/new/", as_owner=True)
    assert next_form.attribute("#task-folder", "value") == site.call(Repeat.objects.get).folder
    assert "The secret" in pane_of(site, repeat).text(".task-terms")
    assert "The secret" not in pane_of(site, repeat, as_owner=False).source
    assert site.http.post("/task/repeat/", data={"repeatId": repeat["repeatId"], "do": "run"}).status_code == 403

    form = site.page("/task/new/", as_owner=True, repeatId=repeat["repeatId"])
    site.submit(form, "#task-form", as_owner=True, when="now", text="Weekly", repeat="0 8 * * 1")
    press(site, repeat, "pause")
    assert site.page("/").texts("li.session :is(.name, .gist)") == ["Weekly", "Paused Every Monday at 08:00"]
    press(site, repeat, "resume")
    assert "Next run" in pane_of(site, repeat).text("[data-key=schedule]")
    press(site, repeat, "remove")
    assert site.page("/").all("li.session") == []
    assert site.submit(form, "#task-form", as_owner=True, when="now").status == 404


def test_a_task_with_a_time_is_queued_for_it(desk, agent):
    assert "no start time" in desk.post("Both", at="15:00", repeat="@daily").json()["message"]
    task = desk.new("Later", at=(timezone.now() + timedelta(seconds=20)).isoformat())
    let_pass(6)
    assert "Start at" in desk.site.page("/session/", as_owner=True, **task).text("[data-key=chosen]")
    assert agent.heard("Later") == []
    until(lambda: agent.heard("Later"))
