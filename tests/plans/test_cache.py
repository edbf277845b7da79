"""Filling the cache and keeping it current, counted at the Manager."""

import json

import pytest

from tests.support import databases
from tests.support.html import Html
from tests.support.site import QUICK
from tests.support.standin import SECRET, VERSIONS, StandIn
from tests.support.waiting import let_pass, quiet, until

both_versions = pytest.mark.parametrize("version", VERSIONS)


def fill(rabi, count):
    for number in range(count):
        rabi.put(f"p{number}", f"s{number}", announce=False)


def title(site, session):
    return site.resolve(session).get("planTitle")


@both_versions
def test_one_scan_serves_every_session(site, rabi):
    fill(rabi, 600)
    assert len(site.connect(rabi).statuses()["entries"]) == 600
    assert [title(site, f"s{number}") for number in (0, 300, 599)] == ["Plan p0", "Plan p300", "Plan p599"]
    assert [each.param("cursor") for each in rabi.plan_reads()] == ["", "250", "500"]


@both_versions
def test_it_follows_changes_moves_and_deletions(site, rabi):
    fill(rabi, 3)
    site.connect(rabi)
    rabi.change("p0", title="Changed")
    until(lambda: title(site, "s0") == "Changed")
    rabi.change("p1", taskBinding={"sessionId": "moved"})
    rabi.put("new", "fresh")
    rabi.delete("p2")
    until(lambda: site.statuses()["entries"].keys() == {"s0", "moved", "fresh"})


@both_versions
def test_one_change_costs_a_few_requests_however_many_panels_show_it(site, rabi):
    fill(rabi, 600)
    rabi.say("p0", {"id": "f", "text": "Hello"})
    site.connect(rabi).drawn("s0", history=1)
    before = quiet(lambda: len(rabi.plan_reads()))
    rabi.change("p0", nextAction="Changed")
    until(lambda: "Changed" in site.panel("s0", history=1).text("#facts"))
    for _ in range(10):
        site.panel("s0", history=1)
    assert quiet(lambda: len(rabi.plan_reads())) - before <= 5


@both_versions
def test_a_burst_costs_no_more_than_a_scan(site, rabi):
    fill(rabi, 1600)
    site.connect(rabi, event_delay_ms=500)
    scan = len(rabi.plan_reads())
    for number in range(1000):
        rabi.change(f"p{number}", title="Burst")
    until(lambda: sum(each["plans"][0]["title"] == "Burst" for each in site.statuses()["entries"].values()) == 1000)
    assert quiet(lambda: len(rabi.plan_reads())) - scan <= scan


@both_versions
def test_it_asks_nothing_while_nobody_looks(site, rabi):
    fill(rabi, 3)
    site.connect(rabi, cache_age_ms=1000)
    before = quiet(lambda: len(rabi.requests))
    let_pass(2)
    assert len(rabi.requests) == before


def test_an_open_page_keeps_bindings_and_routes_fresh(site, rabi):
    with site.connect(rabi).socket() as page:
        page.send(json.dumps({"watch": [["session", "s"]]}))
        assert json.loads(page.recv(20)) == {"type": "watching"}
        rabi.sessions["s"] = "Mika"
        assert json.loads(page.recv(20)) == {"type": "changed"}
        rabi.personas["Late"] = "late"
        rabi.put("p", "t", persona="Late", announce=False)
        until(lambda: rabi.seen("GET", "/Late/plans"))
    until(lambda: site.resolve("t").get("routeId") == "late")


@pytest.mark.parametrize("version", ["0.2.0"])
@pytest.mark.parametrize("watcher", ["off", "failed"])
def test_it_polls_with_one_small_request_when_file_events_are_off(site, rabi, watcher):
    fill(rabi, 300)
    rabi.watcher = watcher != "off"
    site.connect(rabi)
    if watcher == "failed":
        rabi.emit("persona_sync_manifest_changed", kind="watch_unavailable")
    rabi.change("p0", title="Polled", announce=False)
    until(lambda: title(site, "s0") == "Polled")
    assert {each.param("limit") for each in rabi.plan_reads()[2:]} == {"20"}
    assert site.panel("s0").text(".freshness") == "Checked every few seconds"


@pytest.mark.parametrize("version", ["0.2.0"])
def test_a_file_edited_by_hand_is_noticed(site, rabi):
    fill(rabi, 100)
    site.connect(rabi)
    rabi.change("p0", title="By hand", updatedAt=rabi.plans["Mika", "p0"]["updatedAt"])
    until(lambda: title(site, "s0") == "By hand")


def test_an_old_cache_is_checked_when_someone_looks(site, rabi):
    fill(rabi, 3)
    site.connect(rabi, cache_age_ms=1000)
    rabi.change("p0", title="Event lost", announce=False)
    until(lambda: title(site, "s0") == "Event lost")


def test_reload_during_a_scan_starts_no_second_one(site, rabi):
    fill(rabi, 600)
    rabi.fault = lambda request: let_pass(0.4) if request.path.endswith("/plans") else None
    site.connect(rabi, wait=False)
    until(rabi.plan_reads)
    site.panel("s0", reload=1)
    site.wait_until_fresh()
    assert [each.param("cursor") for each in rabi.plan_reads()].count("500") == 1


def test_reload_forces_a_read(site, rabi):
    fill(rabi, 1)
    site.connect(rabi, poll_interval_ms=600_000).drawn("s0")
    rabi.change("p0", nextAction="Unannounced", announce=False)
    assert "Unannounced" not in site.panel("s0").text()
    assert "Unannounced" in site.panel("s0", reload=1).text()


@both_versions
@pytest.mark.parametrize("disturbance", ["changed", "deleted", "replaced"])
def test_a_plan_that_a_scan_skipped_is_not_taken_for_deleted(site, rabi, disturbance):
    fill(rabi, 600)
    site.connect(rabi)
    done = []

    def between_pages(request):
        if request.param("cursor") == "250" and not done:
            done.append(True)
            if disturbance == "changed":
                rabi.change("p3", announce=False)  # From the last page to the first, which has been read.
            else:
                del rabi.plans["Mika", "p599"]  # Pulls p349 from this page back to the first.
            if disturbance == "replaced":
                rabi.put("late", announce=False, updatedAt="2001-01-01T00:00:00.000Z")  # The total is as it was.

    def is_whole_again():
        data = site.statuses()
        assert {"s3", "s349"} <= data["entries"].keys()
        return not data["stale"]

    rabi.fault = between_pages
    rabi.emit("plan_status_catalog_changed", roleId="Mika")
    until(lambda: done)
    until(is_whole_again)


def test_pages_are_kept_when_a_later_one_fails_and_are_not_called_whole(site, rabi):
    fill(rabi, 600)
    site.connect(rabi, wait=False, scan_max_pages=2)
    assert "page budget" in site.resolve("s599")["message"]
    data = site.statuses()
    assert (len(data["entries"]), data["stale"], data["updatedAt"]) == (500, True, 0)
    assert site.panel("s0").attribute(".empty", "data-lacking") == "incomplete"
    assert "incomplete" in site.panel("s599").text(".trouble")
    site.configure(scan_max_pages=3)
    until(lambda: title(site, "s0") == "Plan p0")


def test_a_complete_scan_removes_what_is_gone(site, rabi):
    fill(rabi, 100)
    site.connect(rabi)
    rabi.plans = {key: plan for key, plan in rabi.plans.items() if key[1] == "p0"}
    rabi.announce("p1")
    site.panel("s0", reload=1)
    until(lambda: site.statuses()["entries"].keys() == {"s0"})


def test_two_managers_never_mix(site, rabi):
    rabi.put("p", "s", title="First")
    site.connect(rabi)
    with StandIn() as other:
        other.put("p", "t", title="Second")
        assert site.connect(other).statuses()["entries"].keys() == {"t"}
    assert site.connect(rabi).statuses()["entries"].keys() == {"s"}
    assert title(site, "s") == "First"


@pytest.mark.served
def test_it_survives_a_crash_and_answers_before_the_manager_does(start_site, rabi):
    rabi.put("p", "s")
    first = start_site(manager_url=rabi.origin, **QUICK)
    first.drawn("s")
    first.stop(kill=True)
    rabi.fault = lambda request: rabi.freeze()
    second = start_site(manager_url=rabi.origin, **QUICK)
    assert second.panel("s").texts(".step-title") == ["Look at it", "Do it", "Check it"]
    assert (second.resolve("s")["reason"], second.resolve("s")["stale"]) == ("bound", True)
    rabi.fault = lambda request: None
    rabi.change("p", nextAction="While it was down", announce=False)
    rabi.released.set()
    until(lambda: "While it was down" in second.panel("s").text())  # Sooner than the dead one's lease ends.


def test_comments_on_many_open_plans_at_once_all_show(site, rabi):
    fill(rabi, 8)
    site.connect(rabi, poll_interval_ms=600_000)
    for number in range(8):
        site.drawn(f"s{number}")
    for number in range(8):
        rabi.say(f"p{number}", {"id": "f", "kind": "guidance", "author": "user", "text": f"Remark {number}"})
    until(lambda: all(f"Remark {number}" in site.panel(f"s{number}").text() for number in range(8)))


def test_emptying_the_cache_loses_nothing(site, rabi):
    rabi.put("p", "s")
    site.connect(rabi)
    links = site.owner.get("/admin/plans/link/")
    _action, values = Html(links).form("#changelist-form")
    chosen = [each["value"] for each in Html(links).all(".action-select")]
    before = len(rabi.plan_reads())
    site.owner.post("/admin/plans/link/", data=values | {"action": "empty_cache", "_selected_action": chosen})
    until(lambda: len(rabi.plan_reads()) > before and title(site, "s") == "Plan p")


def test_the_managers_tokens_are_stored_nowhere(site, rabi):
    rabi.put("p", "s", taskBinding={"sessionId": "s", "baseUrl": f"http://127.0.0.1/?token={SECRET}"})
    site.connect(rabi).drawn("s", history=1)
    stored = databases.everything_in(site.folder)
    assert b"Plan p" in stored
    assert SECRET.encode() not in stored
