"""The page of changes, fed by the real hooks."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import databases, shapes
from tests.support.agent import Agent
from tests.support.browser import sign_in
from tests.support.checkout import Checkout
from tests.support.hooked import Hooked, mcp_client
from tests.support.waiting import until


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "orchard")


@pytest.fixture
def its(bridged, tmp_path, checkout):
    session = Hooked(bridged, tmp_path, checkout.path)
    session.hook("SessionStart")
    return session


def changes(its, **query):
    return its.site.page("/changes/", as_owner=True, sessionId=its.id, **query)


def files(its, **query):
    return changes(its, **query).texts(".changed-file > summary .file-path")


def test_a_session_and_each_turn_have_their_own_changes_and_none_of_the_users(its, checkout):
    checkout.write("before.txt", "mine\n")
    with its.turn("<b>First</b> task"):
        checkout.write("<i>.html", "<script>alert(1)</script>\n")
    checkout.write("between.txt", "mine\n")
    its.hook("UserPromptSubmit", prompt="Second task")
    checkout.edit("prices.py", "= 20", "= 21")
    its.hook("UserPromptSubmit", prompt="Typed in the middle of it")
    assert files(its, turn=2) == ["prices.py"]
    assert "not over" in changes(its).text("#running")
    its.hook("Stop")
    checkout.write("after.txt", "mine\n")
    page = changes(its)
    assert page.text("#sum") == "Files: 2 +2 −1"
    assert page.texts("#scopes .cut") == ["Second task", "<b>First</b> task"]
    assert page.all("main script, main b, main i, .note") == []
    assert page.texts(".added .number") == ["1"]
    assert page.texts(".added mark.changed") == ["21"]
    assert files(its, turn=1) == ["<i>.html"]


def test_only_the_owner_reads_changes_or_sends_notes(its, checkout):
    with its.turn("A secret request"):
        checkout.write("secret.txt", "a secret line\n")
        its.spend()
    key = changes(its).attribute(".changed-file", "id").removeprefix("file-")
    until(lambda: its.site.page("/usage/", sessionId=its.id).all("#turns"))
    for query in ({}, {"fragment": True}, {"fragment": True, "file": key}):
        page = its.site.page("/changes/", sessionId=its.id, **query)
        assert page.status == 403
        assert "secret" not in str(page.soup)
    assert "secret" not in its.site.page("/usage/", sessionId=its.id).text("#turns")
    assert its.site.submit(changes(its), "#notes", text="Hello").status == 403


@pytest.mark.served
def test_a_plan_is_split_where_the_agent_changes_step(its, checkout):
    with mcp_client(its.site.folder, checkout.path) as tools:
        tools.session_id = its.id
        with its.turn():
            checkout.write("unrelated.txt", "x\n")
        with its.turn():
            checkout.write("sketch.txt", "x\n")
            plan_id = tools("create_plan", title="Prices", goal="Right", steps=["Measure", "Fix"])["plan_id"]
            checkout.write("measure.txt", "x\n")
            its.spend(1000)
            tools("update_step", step=1, status="done")
            checkout.write("fix.txt", "x\n")
            its.spend(2000)
            tools("ask_approval", request="Ship it?")
    address = its.site.drawn(its.id).attribute("#ask [data-key=so-far]", "href")
    page = its.site.page(address, as_owner=True)
    assert page.texts("#files .file-path") == ["fix.txt", "measure.txt", "sketch.txt"]
    steps = [its.site.page(each["href"], as_owner=True) for each in page.all("#scopes a[href*=stepId]")]
    assert [(each.text("h1"), each.texts(".file-path")) for each in steps] == [
        ("Changes · Measure", ["measure.txt"]),
        ("Changes · Fix", ["fix.txt"]),
    ]
    wanted = ["Measure", "1.0k", "$0.01", "Fix", "2.0k", "$0.03"]
    until(lambda: its.site.page("/usage/", planId=plan_id).texts("#steps td") == wanted)
    assert its.site.drawn(its.id).text("#work [data-key=plan] .total") == "3.0k tokens · $0.04"
    assert its.site.drawn(its.id).all("#work svg") == []


def test_a_step_that_moves_in_the_manager_splits_the_turn_too(its, checkout):
    with Agent(its.site.origin, "default") as agent:
        plan_id = agent.create(taskBinding={"sessionId": its.id})
        its.site.drawn(its.id)
        with its.turn():
            checkout.write("do.txt", "x\n")
            steps = shapes.steps()
            steps[1]["completedAt"] = steps[0]["completedAt"]
            agent.patch(plan_id, currentStepId="check", steps=steps)
            until(lambda: changes(its, planId=plan_id).all("#scopes a[href*=check]"))
            checkout.write("check.txt", "x\n")
    assert files(its, planId=plan_id, stepId="do") == ["do.txt"]
    assert files(its, planId=plan_id, stepId="check") == ["check.txt"]


def recapped_files(its):
    """What the card in its pane says of them, once that is opened."""
    its.site.owner.post(its.row().attribute("#recap", "data-presence") + "&presence=active&clientId=tab&seq=1")
    return until(lambda: its.row().texts(".recap [data-kind=files]"))


def test_it_says_when_another_session_shares_the_folder(its, checkout, tmp_path):
    other = Hooked(its.site, tmp_path, checkout.path)
    with its.turn("Mine"):
        checkout.write("mine.txt", "x\n")
    with other.turn("The neighbour"):
        checkout.write("theirs.txt", "x\n")
    assert files(its) == ["mine.txt"]
    assert changes(its).text("#shared-by-turns").endswith("left out: The neighbour")
    with its.turn(), other.turn():
        checkout.write("whose.txt", "x\n")
    assert changes(its).text("#shared").endswith("may be among these: The neighbour")
    assert "at the same time" in recapped_files(its)[-1]


def test_an_interrupted_turn_ends_and_background_work_counts(its, checkout):
    its.hook("UserPromptSubmit", prompt="Start")
    checkout.write("begun.txt", "x\n")
    its.hook("StopFailure", error="overloaded")
    until(lambda: not changes(its).all("#running"))
    checkout.write("by-a-subagent.txt", "x\n")
    with its.turn("<task-notification>Done</task-notification>"):
        pass
    assert files(its) == ["begun.txt", "by-a-subagent.txt"]
    assert changes(its).all("[data-doubt=background]")


@pytest.mark.served
def test_a_turn_that_ended_while_the_site_was_down_is_marked(start_site, checkout, tmp_path):
    its = Hooked(start_site(), tmp_path, checkout.path)
    its.hook("UserPromptSubmit", prompt="Start")
    its.site.stop(kill=True)
    checkout.write("work.txt", "x\n")
    ended = "UPDATE host_session SET reported = 'idle', ended_seq = 9, ended_at = '2026-01-01 00:00:00+00:00'"
    databases.sql(its.site.folder, ended)
    its.site = start_site()
    until(lambda: changes(its).all("[data-doubt=late]"))
    assert files(its) == ["work.txt"]


def test_what_cannot_be_shown_gets_a_plain_message(its, checkout, tmp_path):
    assert "No turn is on record" in changes(its).text("#none")
    with its.turn():
        checkout.write("huge.txt", "line\n" * 6000)
    key = changes(its).attribute(".changed-file:not([open])", "id").removeprefix("file-")
    assert "too large to show" in str(changes(its, fragment=True, file=key).soup)
    assert "changed again" in str(changes(its, fragment=True, file="another").soup)
    shutil.rmtree(checkout.path)
    assert changes(its).texts(".changed-file .file-path") == ["huge.txt"]
    plain = Hooked(its.site, tmp_path, tmp_path)
    with plain.turn():
        pass
    assert "not a git repository" in changes(plain).text("[data-obstacle]")


def test_the_recap_names_the_files_since_the_user_left(its, checkout):
    with its.turn():
        checkout.write("seen.txt", "x\n")
    assert its.site.owner.post("/recap/read/").status_code < 400
    with its.turn():
        checkout.write("new.txt", "1\n2\n")
        checkout.edit("prices.py", "= 20", "= 21")
    assert recapped_files(its) == ["Changed: new.txt · prices.py (+3 −1)"]


@pytest.mark.browser
def test_notes_on_lines_outlive_a_reload_and_reach_the_agent_as_one_message(its, checkout, new_page):
    with its.turn():
        checkout.edit("prices.py", "= 20", "= 21")
        checkout.write("long.txt", "".join(f"row {number}\n" for number in range(1, 400)))
    page = new_page("about:blank", 360)
    sign_in(page, its.site)
    page.goto(f"{its.site.origin}/changes/?sessionId={its.id}")
    page.locator("[data-path='prices.py'] .removed button").click()
    page.keyboard.type("Keep this, 别删")
    page.locator("#files").get_by_text("long.txt").click()
    page.get_by_role("button", name="300", exact=True).click()
    page.keyboard.type("Why?")
    page.reload()
    expect(page.locator("[data-path='prices.py'] textarea")).to_have_value("Keep this, 别删")
    expect(page.locator("#loose-notes textarea")).to_have_value("Why?")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert [
        each["id"] for each in Axe().run(page).response["violations"] if each["impact"] in ("serious", "critical")
    ] == []
    page.get_by_role("button", name="Send (2)").click()
    expect(page.locator(".outgoing")).to_have_count(1)
    expect(page.locator(".line-note")).to_have_count(0)
    heard = its.hook("UserPromptSubmit", prompt="Go on.")
    assert "prices.py:20, a line that you removed\n> price_20 = 20\nKeep this, 别删" in heard
    assert "long.txt:300\n> row 300\nWhy?" in heard
    assert heard.count("Notes on your changes") == 1
    expect(page.locator("#outdated")).to_be_visible()
    page.reload()
    expect(page.locator(".line-note")).to_have_count(0)
