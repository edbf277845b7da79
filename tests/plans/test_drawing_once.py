"""A panel's fragment is drawn once for all who may see the same, and a long plan only as far as it is open."""

import pytest
from playwright.sync_api import expect

from tests.support import databases, shapes
from tests.support.agent import Agent, session_id
from tests.support.drawings import fragment, is_kept, rewriting
from tests.support.waiting import together, until


@pytest.fixture
def plan(builtin):
    with Agent(builtin.origin) as agent:
        its = session_id()
        yield agent, its, agent.create(its, gated=True)


def test_it_is_drawn_once_and_each_page_gets_a_form_key_of_its_own(builtin, plan):
    _agent, its, plan_id = plan
    builtin.drawn(its)
    until(lambda: is_kept(builtin, its, rewriting(lambda text: databases.sql(builtin.folder, text), plan_id)))
    keys = {fragment(builtin, its).attribute("[name=nonce]", "value") for _ in range(5)}
    assert len(keys) == 5
    assert "批准" in fragment(builtin, its, lang="zh").text("#ask")
    assert "Approve" in fragment(builtin, its).text("#ask")


def test_a_kept_drawing_is_never_behind_the_whole_page(builtin, plan):
    agent, its, plan_id = plan
    for number in range(5):
        for _ in range(3):
            fragment(builtin, its)
        request = shapes.REQUEST | {"request": f"Request {number}"}
        agent.patch(plan_id, steps=shapes.steps(approvalRequest=request)).raise_for_status()
        until(lambda request=request: request["request"] in builtin.panel(its).text("#ask"))
        assert request["request"] in fragment(builtin, its).text("#ask")


def test_people_never_get_one_anothers_drawing(start_site):
    site = start_site()
    ann, bob, viewer = (site.signed_in(*each) for each in (("ann", "operator"), ("bob", "operator"), ("vi", "viewer")))
    with Agent(site.origin) as agent:
        agent.http.cookies = ann.http.cookies
        agent.create("s")
    ann.submit(ann.drawn("s"), "form[id^=comment]", text="Mine")
    until(lambda: "Mine" in fragment(ann, "s").text("#thread"))
    for _ in range(3):
        assert [fragment(each, "s").text(".byline strong") for each in (ann, bob, viewer)] == ["You", "ann", "ann"]
        assert [bool(fragment(each, "s").all("#read-only")) for each in (ann, viewer)] == [False, True]
        assert fragment(site.as_stranger(), "s").status == 401


def test_a_long_thread_shows_its_end_and_the_rest_on_request(builtin, plan):
    agent, its, plan_id = plan
    for number in range(23):
        agent.say(plan_id, kind="guidance", author="user", text=f"Comment {number}.").raise_for_status()
    page = until(lambda: "Comment 22." in (now := builtin.panel(its)).text("#thread") and now)
    assert page.texts("#thread .prose") == [f"Comment {number}." for number in range(3, 23)]
    assert page.text("#feedback .count") == "23"
    assert len(builtin.page(page.attribute("#earlier a", "href")).all("#thread > li")) == 23


@pytest.mark.browser
def test_a_long_plans_step_is_drawn_when_it_is_opened_and_stays(builtin, plan, new_page):
    agent, its, _plan_id = plan
    steps = [{"id": name, "title": name, "detail": f"About {name}. " * 300} for name in ("one", "two", "three")]
    plan_id = agent.create(its + "-long", steps=steps, currentStepId="one")
    builtin.drawn(its + "-long")
    page = new_page(f"{builtin.origin}/panel/?sessionId={its}-long")
    assert "About two." not in page.content()
    for name in ("two", "three"):
        page.locator(".step-title", has_text=name).click()
        expect(page.locator(f".steps [data-key={name}]")).to_contain_text(f"About {name}.")
    agent.patch(plan_id, title="Renamed")
    expect(page.locator("h1")).to_have_text("Renamed")
    expect(page.locator(".step-body .prose")).to_have_count(3)


def test_the_built_in_list_counts_and_pages_rightly_after_each_write(builtin, plan):
    agent, _its, first = plan
    made = [first]
    for status, tag in (("paused", "Db"), ("analysis", "db"), ("paused", "Ui"), ("analysis", "UI")):
        made.append(agent.create(status=status, keywords=[tag]))
        whole = agent.page()
        assert whole["total"] == whole["counts"]["total"] == len(made)
        in_order = [each["id"] for each in agent.http.get(agent.plans).json()["data"]]
        assert [
            each["id"] for start in range(0, 6, 2) for each in agent.page(limit=2, cursor=start)["items"]
        ] == in_order
    assert {each["tag"]: each["count"] for each in whole["facets"]["tags"]} == {"database": 1, "Db": 2, "Ui": 2}


def test_panels_that_open_together_check_the_manager_once_between_them(site, rabi):
    names = [f"s{number}" for number in range(12)]
    for name in names:
        rabi.put(name, name, announce=False)
    site.connect(rabi, poll_interval_ms=60_000)
    before = len(rabi.requests)
    together(site.drawn, names)
    asked = [each.path for each in rabi.requests[before:]]
    assert {path.rpartition("/")[2] for path in asked} >= set(names)
    assert asked.count("/meta") < len(names) / 2
