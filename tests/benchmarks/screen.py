"""The home page's list and pane: `python -m tests.benchmarks.screen`."""

import itertools
import json
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.benchmarks.measure import Client, Report, filled, medians, running
from tests.support.bridge import Bridge, install, report
from tests.support.browser import QUIET, sign_in
from tests.support.commands import call_command
from tests.support.hooked import Hooked
from tests.support.served import ServedSite
from tests.support.waiting import until

MESSAGES = 30  # a whole page of the conversation
REPLY = "The total is rounded **twice**, in `cart.js`.\n\n- I will round once.\n- The tests stay as they are."


def fragments_of(site):
    client, cookie = Client(site.origin), "; ".join(map("=".join, site.owner.cookies.items()))
    return lambda path, **headers: client.get(path, **{"HX-Request": "true", "Cookie": cookie} | headers)


def choosing_a_row(folder, out):
    """A Claude Code session with a plan of eight steps, among 50 plans."""
    rabi = filled(50)
    with running(rabi.origin) as site:
        its = Hooked(site, folder, folder)
        its.id = "s0"
        with its.turn():
            for number in range(MESSAGES // 2):
                its.write("user", f"Look at case {number}.")
                its.write("assistant", f"{REPLY} That was case {number}.")
        site.drawn("s0")
        get, unseen = fragments_of(site), itertools.count()
        assert get("/session/?sessionId=s0").count(b'class="prose"') == MESSAGES // 2
        get("/")  # A row is chosen in a list that is on screen.
        times = medians(
            30,
            pane=lambda _: get("/session/?sessionId=s0&first=1"),
            update=lambda _: get("/session/?sessionId=s0"),
            # Each address is new, so the panel is drawn as it is after a change.
            drawn=lambda _: get(f"/panel/?sessionId=s0&step={next(unseen)}"),
            kept=lambda _: get("/panel/?sessionId=s0"),
        )
    out.figure("The pane of a session", times["pane"], "ms")
    out.figure("Its live update, which works its state out afresh", times["update"], "ms")
    out.figure("A panel's fragment, drawn", times["drawn"], "ms")
    out.figure("A panel's fragment that was kept", times["kept"], "ms")
    out.target("The pane against the drawn one", times["pane"] / times["drawn"], at_most=2)


def with_sessions(folder, count):
    """Five are blocked, five work, and the rest wait for the user, so the page is full."""
    (folder / str(count)).mkdir()
    site = ServedSite(folder / str(count) / "data")
    asked = {"askedAt": 1, "requests": [{"id": "r", "tool": "bash", "arguments": json.dumps({"command": "ls"})}]}
    kinds = [asked] * 5 + [{"running": True}] * 5 + [{"lastWords": "It is **done**."}] * count
    reports = [report(f"s{n}", title=f"Session {n}", cwd=f"/srv/{n % 20}", **kinds[n]) for n in range(count)]
    host = Bridge(site, install(site.folder, folder / f"dsh{count}"), *reports)
    host.answers["transcript"] = lambda data: {"entries": []}
    until(lambda: f"Your turn {count - 10}" in site.page("/").texts(".group h2"))
    return site, host


def many_sessions(folder, browser, out):
    few, many = with_sessions(folder, 50), with_sessions(folder, 5000)
    gets = {"50": fragments_of(few[0]), "5,000": fragments_of(many[0])}
    for what, path in (("The list", "/"), ("The pane", "/session/?sessionId=s0")):
        times = medians(20, **{name: lambda _, get=get, path=path: get(path) for name, get in gets.items()})
        for name, value in times.items():
            out.figure(f"{what}, {name} sessions", value, "ms")
        out.target("5,000 against 50", times["5,000"] / times["50"], at_most=1.5)
    one_event(*few, browser, out)
    for site, host in (few, many):
        host.close()
        site.stop()


def one_event(site, host, browser, out):
    page, answers = browser.new_page(), []
    sign_in(page, site)
    page.goto(site.origin, wait_until="networkidle")
    page.on("response", lambda response: answers.append(response))
    host.change("s40", lastWords="It is done **now**.")
    page.get_by_text("It is done now.").wait_for()
    page.wait_for_timeout(1000)
    out.target("Rows drawn for one event", sum(each.text().count("data-digest") for each in answers), at_most=1)
    out.figure("Requests for it", len(answers))
    page.close()


def first_visit(folder, browser, out):
    """Of the sample, with an empty cache. Headers count, and so does all that the page fetches by itself."""
    call_command(folder, "demo").check_returncode()
    site, sizes = ServedSite(folder), []
    site.wait_until_fresh()
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    sign_in(page, site)
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    network.on("Network.loadingFinished", lambda event: sizes.append(event["encodedDataLength"]))
    page.goto(site.origin)
    page.wait_for_timeout(3000)
    page.close()
    site.stop()
    out.figure("Requests of a first visit", len(sizes))
    out.target("A first visit, in KB", sum(sizes) / 1000, at_most=100)


if __name__ == "__main__":
    out = Report()
    with tempfile.TemporaryDirectory() as top, sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        choosing_a_row(Path(top), out)
        many_sessions(Path(top), chromium, out)
        first_visit(Path(top, "sample"), chromium, out)
    sys.exit(out.missed)
