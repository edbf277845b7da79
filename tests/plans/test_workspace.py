"""The workspace dialog, as a page and as JSON."""

import threading

import httpx
import pytest

from tests.support import shapes
from tests.support.shapes import WORKSPACE
from tests.support.standin import VERSIONS, failure
from tests.support.waiting import quiet, until, wait_for
from tests.support.wire_server import Response, drip


def dialog(site, path=WORKSPACE, **query):
    return site.page("/workspace/", path=path, **query)


def names(page):
    return page.texts(".results .name")


def test_a_workspace_matches_exactly_however_windows_spells_it(site, rabi):
    rabi.workspace = "D:\\Code\\果园"
    rabi.put("p", taskBinding=shapes.binding("s", "\\\\?\\d:\\code\\果园\\"))
    rabi.put("child", taskBinding=shapes.binding("t", "D:\\Code\\果园\\api"))
    site.connect(rabi)
    assert names(dialog(site, ' "d:/CODE/果园" ')) == ["Plan p"]
    assert site.workspace("D:\\Code\\果园\\api", action="match")["data"] == {"matched": False}
    assert site.workspace("d:/code/果园/", action="roles")["data"] == {"roleIds": ["Mika"]}


def test_finding_workspaces_reads_no_plan_and_waits_for_none(site, rabi):
    rabi.fault = lambda request: "/plans" in request.path and rabi.freeze()
    site.connect(rabi, wait=False)
    assert site.workspace(action="match")["data"] == {"matched": True}
    assert site.statuses()["updatedAt"] == 0


def test_json_has_the_plugins_shape_across_personas(site, rabi):
    rabi.personas |= {"Abe": "second", "Loner": None}
    rabi.put("a", "s", secretaryBinding=shapes.binding("t", sessionTitle="Desk"), keywords=["UI"], currentStep="Now")
    rabi.put("b", "s", persona="Abe", role="paused", keywords=["ui"])
    rabi.put("unrouted", "s", persona="Loner")
    rabi.put("unbound")
    data = site.connect(rabi).workspace(status="", tag="")["data"]
    first, second = data.pop("items")
    assert first.pop("presentation")["importance"]["level"] == 4
    sessions = [{"id": "s", "title": "s"}, {"id": "t", "title": "Desk"}]
    assert first == {"id": "a", "roleId": "Mika", "title": "Plan a", "currentStep": "Now", "sessions": sessions}
    assert second["roleId"] == "Abe"
    statuses = [{"status": key, "label": key, "count": 1, "palette": shapes.PALETTE} for key in ("执行中", "暂停")]
    assert data.pop("facets") == {"statuses": statuses, "tags": [{"tag": "UI", "count": 2}]}
    fixed = {"cacheMaxPages": 32, "eventDelayMs": 30, "stale": False}
    assert data == {"roleIds": ["Mika", "Abe"], "total": 2, "nextCursor": "", **fixed}
    assert site.workspace("/elsewhere")["data"]["items"] == site.workspace(cursor="999")["data"]["items"] == []


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"cwd": "orchard"}, "absolute"),
        ({"view": "sideways"}, "current, plans, archived"),
        ({"cursor": "x"}, "cursor"),
        ({"action": "dance"}, "action"),
        ({"query": "字" * 5000}, "200 characters"),
    ],
)
def test_json_refuses_bad_input_with_the_cause(site, rabi, query, cause):
    reply = site.connect(rabi).workspace(**query)
    assert (reply["code"], cause in reply["message"]) == (-1, True)


def test_json_never_passes_a_partial_list_for_a_whole_one(site, rabi):
    rabi.fault = lambda request: request.path.endswith("/plans") and failure(500, "Disk")
    assert "Disk" in site.connect(rabi, wait=False).workspace()["message"]


def test_bad_input_on_the_page_gives_a_message_or_the_nearest_page(site, rabi):
    for number in range(25):
        rabi.put(f"p{number}", "s")
    site.connect(rabi)
    assert [len(names(dialog(site, page=page))) for page in ("99", "9" * 30, "-1", "two", "２")] == [5, 5, 20, 20, 5]
    unknown = dialog(site, view="sideways", sort=" Updated ")
    assert ("no view “sideways”" in unknown.text(".note"), len(names(unknown))) == (True, 20)
    nothing = dialog(site, status="飞行", tag="none")
    assert (nothing.text(".empty p"), len(nothing.all(".facets [checked]"))) == ("No plan matches.", 2)
    long = dialog(site, q="x" * 10_000)
    assert ("at most 200" in long.text(".note"), names(long), len(long.attribute("[name=q]", "value"))) == (
        True,
        [],
        10_000,
    )
    assert "200 characters" in site.page("/", q="字" * 7000).text(".note")
    for path, cause in ((WORKSPACE + "/api", "inside a workspace"), ("orchard", "not a full path")):
        assert (cause in dialog(site, path).text(".note"), dialog(site, path).texts(".row .name")) == (
            True,
            ["orchard"],
        )


def test_rows_open_their_sessions_panel_or_offer_a_choice(site, rabi):
    rabi.put("two", "s", secretaryBinding=shapes.binding("t", sessionTitle="[ops] Desk"))
    rabi.put("one", "u", secretaryBinding=shapes.binding("far", "/elsewhere"))
    page = dialog(site.connect(rabi), embed=1)
    assert page.attribute("a.row", "href") == "/panel/?embed=1&sessionId=u&roleId=Mika&planId=one"
    assert page.texts(".ways-in a") == ["s", "Desk"]


def test_the_board_has_the_same_plans_by_status(site, rabi):
    for number in range(24):
        rabi.put(f"p{number}", "s", role="paused" if number < 2 else "execution")
    board = dialog(site.connect(rabi), layout="board")
    assert board.texts(".board h2") == ["Executing 22", "Paused 2"]
    assert board.texts(".board .name")[:20] == names(dialog(site))
    assert site.page(board.attribute(".board .more a", "href")).attribute("[data-total]", "data-total") == "22"


@pytest.mark.parametrize("version", VERSIONS)
def test_reopening_an_unchanged_page_asks_the_manager_nothing(site, rabi):
    rabi.put("p", "s", focus="A needle")
    site.connect(rabi)
    assert names(dialog(site, q="needle", deep=1)) == ["Plan p"]
    before = quiet(lambda: len(rabi.requests))
    assert [names(dialog(site, q="NEEDLE", deep=1)), names(dialog(site))] == [["Plan p"]] * 2
    assert site.workspace()["data"]["total"] == 1
    assert quiet(lambda: len(rabi.requests)) == before
    rabi.change("p", focus="Hay")
    until(lambda: names(dialog(site, q="needle", deep=1)) == [])


def test_searching_inside_never_matches_hidden_text_and_admits_its_limit(site, rabi):
    for number in range(1001):
        rabi.put(f"p{number}", "s", announce=False, role="completed")
    page = dialog(site.connect(rabi), q="presentation", deep=1)
    assert (names(page), "Only the latest" in page.text(".note")) == ([], True)


def test_a_failure_keeps_the_rows_and_shows_the_reason(site, rabi):
    rabi.put("p", "s")
    site.connect(rabi)
    rabi.fault = lambda request: request.param("query") and failure(500, "Index broke")
    page = dialog(site, q="plan", deep=1)
    assert (names(page), "Index broke" in page.text(".note")) == (["Plan p"], True)
    rabi.fault = lambda request: request.path == "/api/gateways" and failure(500, "No routes")
    site.panel(reload=1)
    assert (names(dialog(site)), "No routes" in dialog(site).text(".trouble")) == (["Plan p"], True)
    rabi.go_down()
    until(lambda: "unreachable" in dialog(site).text(".trouble"))
    assert (names(dialog(site)), site.workspace()["data"]["stale"]) == (["Plan p"], True)


def test_leaving_cancels_the_search_inside(site, rabi):
    hung_up = threading.Event()

    site.connect(rabi, read_timeout_ms=120_000, request_timeout_ms=120_000)
    rabi.fault = lambda request: request.param("query") and Response(drip(hung_up))
    with pytest.raises(httpx.ReadTimeout):
        site.http.get("/workspace/", params={"path": WORKSPACE, "q": "x", "deep": 1}, timeout=1)
    assert wait_for(hung_up)
