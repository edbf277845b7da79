"""A misbehaving Manager causes no 500, no hang, no busy loop and no lost binding."""

import itertools

import pytest

from tests.support.standin import VERSIONS, failure, ok
from tests.support.waiting import let_pass, until
from tests.support.wire_server import HANG_UP, Response

FAULTS = {
    "hangs up": lambda rabi: HANG_UP,
    "freezes": lambda rabi: rabi.freeze(),
    "redirects": lambda rabi: Response(status=302, headers={"Location": rabi.origin + "/elsewhere"}),
    "sends HTML": lambda rabi: Response(b"<html>Rabi</html>", headers={"Content-Type": "text/html"}),
    "sends an HTML 404": lambda rabi: Response(b"<html>Not found</html>", 404),
    "cuts JSON off": lambda rabi: Response(b'{"code":0,"data":{"items":['),
    "sends another shape": lambda rabi: ok({"items": None}),
    "never stops": lambda rabi: Response(itertools.repeat(b" " * 2**20)),
    "fails": lambda rabi: failure(500, "<b>disk</b>"),
}


@pytest.mark.parametrize("where", ["/", "/plans"])
@pytest.mark.parametrize("fault", FAULTS)
def test_the_last_verified_plan_stays_with_the_reason(site, rabi, fault, where):
    rabi.put("p", "s")
    rabi.sessions["s"] = "Mika"
    site.connect(rabi, read_timeout_ms=500).drawn("s")
    rabi.fault = lambda request: where in request.path and FAULTS[fault](rabi)
    rabi.change("p", title="Later")
    page = until(lambda: (page := site.panel("s", reload=1)).all(".trouble") and page)
    assert (page.status, page.text("h1"), len(page.all(".step"))) == (200, "Plan p", 3)
    assert (site.resolve("s")["reason"], site.resolve("s")["stale"]) == ("bound", True)
    assert (site.page("/").status, site.http.get("/healthz").status_code) == (200, 200)
    assert (page.all(".trouble b"), rabi.seen(ending="/elsewhere")) == ([], [])
    rabi.fault = lambda request: None
    until(lambda: (page := site.panel("s")).text("h1") == "Later" and not page.all(".trouble"))


@pytest.mark.parametrize("version", VERSIONS)
def test_it_catches_up_after_a_restart_with_a_new_identity(site, rabi):
    rabi.put("p", "s")
    rabi.put("gone", "t")
    site.connect(rabi).drawn("s")
    rabi.go_down()
    until(lambda: "unreachable" in site.panel("s").text(".trouble"))
    rabi.say("p", {"id": "f", "text": "Said meanwhile"})
    rabi.delete("gone")
    rabi.come_back()
    until(lambda: "Said meanwhile" in site.panel("s").text("#thread"))
    until(lambda: site.statuses()["entries"].keys() == {"s"})


def test_an_empty_list_from_a_manager_that_restarted_removes_nothing(site, rabi):
    for number in range(30):
        rabi.put(f"p{number}", f"s{number}")
    site.connect(rabi)

    def restart_empty(request):
        if request.path.endswith("/plans"):
            rabi.run += 1
            return ok({"items": [], "total": 0, "nextCursor": ""})
        return None

    rabi.fault = restart_empty
    rabi.emit("plan_status_catalog_changed", roleId="Mika")
    until(lambda: "restarted" in site.panel("s0").text(".trouble"))
    assert len(site.statuses()["entries"]) == 30


def test_a_looping_cursor_ends_the_scan(site, rabi):
    rabi.put("p", "s")
    rabi.fault = lambda request: request.path.endswith("/plans") and ok({"items": [], "total": 9, "nextCursor": "1"})
    assert "same page" in site.connect(rabi, wait=False).resolve("s")["message"]
    let_pass(2)
    assert len(rabi.plan_reads()) <= 8


def test_a_slow_scan_ends_with_its_budget(site, rabi):
    rabi.fault = lambda request: request.path.endswith("/plans") and rabi.freeze()
    assert "scan budget" in site.connect(rabi, wait=False, scan_timeout_ms=1000).resolve("s")["message"]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("echo", ["plan", "feedback", "catalogue", "unreadable"])
def test_an_event_for_every_read_is_no_busy_loop(site, rabi, echo):
    rabi.put("p", "s")
    site.connect(rabi, poll_interval_ms=600_000).drawn("s")
    answer = {
        "plan": lambda: rabi.announce("p"),
        "feedback": lambda: rabi.emit("plan_feedback_changed", roleId="Mika", planId="p"),
        "catalogue": lambda: rabi.emit("plan_status_catalog_changed", roleId="Mika"),
        "unreadable": lambda: rabi.emit_raw(b"event: plan_changed\ndata: ?\n\n"),
    }[echo]
    rabi.fault = lambda request: answer()
    before = len(rabi.plan_reads())
    answer()
    for _ in range(25):  # As an open page would, were it told of a change each time.
        let_pass(0.1)
        site.panel("s")
    assert len(rabi.plan_reads()) - before <= 12


def test_a_stream_that_ends_at_once_is_no_busy_loop(site, rabi):
    ending = Response(b"event: ready\ndata: {}\n\n", headers={"Content-Type": "text/event-stream"})
    rabi.fault = lambda request: request.path == "/api/events" and ending
    site.connect(rabi)
    let_pass(2.5)
    assert len(rabi.seen(ending="/api/events")) <= 4


def test_a_manager_without_a_stream_is_polled(site, rabi):
    rabi.put("p", "s")
    rabi.fault = lambda request: request.path == "/api/events" and failure(404)
    site.connect(rabi)
    rabi.change("p", title="Polled")
    until(lambda: site.resolve("s")["planTitle"] == "Polled")


def test_one_malformed_plan_hides_no_other(site, rabi):
    rabi.put("good", "a", somethingNew={"x": [1]})
    rabi.put("emoji", "b", title="Cut off \ud83d")
    rabi.put("odd", "c", title=7, keywords="no", importance=10**30, dueAt=[], attachments=[None, {"size": -1}])
    rabi.put("nameless", "d", id=None)
    site.connect(rabi)
    assert [site.drawn(each).text("h1") for each in "abc"] == ["Plan good", "Cut off �", "odd"]
    assert "cannot be shown: 1" in site.page("/").text(".trouble")


def test_one_failing_persona_hides_no_other(site, rabi):
    rabi.personas = {"Broken": "broken"} | rabi.personas
    rabi.sessions["s"] = "Mika"
    rabi.put("p", "s")
    rabi.fault = lambda request: "/Broken/" in request.path and failure(500)
    site.connect(rabi, wait=False)
    until(lambda: site.resolve("s")["reason"] == "bound")
    rabi.change("p", title="Still live")
    until(lambda: site.resolve("s")["planTitle"] == "Still live")


def test_a_persona_missing_from_the_list_keeps_its_plans(site, rabi):
    rabi.put("p", "s")
    site.connect(rabi)
    del rabi.personas["Mika"]
    until(lambda: "has no route" in site.panel("s").text("#unrouted"))
    assert site.statuses()["entries"].keys() == {"s"}


@pytest.mark.parametrize("steps", ["[]", {"id": "a"}, [{"id": "a", "title": "Kept"}, {"title": "No id"}, 3]])
def test_steps_that_cannot_be_read_are_named(site, rabi, steps):
    rabi.put("p", "s")

    def with_those_steps(request):
        if request.path.endswith("/plans/p"):
            return ok(rabi.route(request).body["data"] | {"steps": steps})
        return None

    rabi.fault = with_those_steps
    assert "cannot be read" in site.connect(rabi).drawn("s").text("#unreadable-steps")
