"""Answering sessions from the home page: `python -m tests.benchmarks.sessions`."""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.benchmarks.hook import job
from tests.benchmarks.measure import Client, Report, medians
from tests.support.browser import QUIET, sign_in
from tests.support.clients import Claude, Codex, OwnTool
from tests.support.hooked import Hooked
from tests.support.served import ServedSite

ROUNDS = 12
# The page notes by the machine's clock when a request appears, and when a button is pressed.
STOPWATCH = """window.shownAt = {};
new MutationObserver(() => document.querySelectorAll(".shell-command").forEach((each) => {
  shownAt[each.textContent.match(/round\\d+/)[0]] ??= Date.now();
})).observe(document, { childList: true, subtree: true });
addEventListener("click", () => (window.clickedAt = Date.now()), true);"""


def fragment(site):
    client, cookie = Client(site.origin), "; ".join(map("=".join, site.owner.cookies.items()))
    return lambda number: client.get("/", **{"HX-Request": "true", "Cookie": cookie})


def allowance(site, folder):
    """One hook run and one fragment, in milliseconds."""
    its = Hooked(site, folder, folder)
    command = [Path(sys.executable).with_name("rabisite"), "hook", "--agent", "claude", "--data-dir", site.folder]
    times = medians(6, hook=job(command, its.payload("Stop")), fragment=fragment(site))
    its.hook("SessionEnd")
    return times


def asks_for(client, command):
    if client.name == "claude":
        return OwnTool("Bash", {"command": command})
    return OwnTool("exec_command", {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "?"})


def one_round(client, terminal, page, name):
    """From the model's call to the row, and from the click to the command's own effect."""
    asked_at = []
    client.play(lambda: asked_at.append(time.time() * 1000) or asks_for(client, f"touch {name}"), f"Made {name}.")
    terminal.enter(f"Do {name}")
    page.get_by_role("button", name="Allow", exact=True).click()
    page.locator("#pane").get_by_text(f"Made {name}.").wait_for()
    page.mouse.move(0, 0)
    time.sleep(1)
    ran_at = (client.workspace / name).stat().st_mtime * 1000
    return page.evaluate(f"shownAt.{name}") - asked_at[0], ran_at - page.evaluate("clickedAt")


def answering(kind, folder, browser, out):
    client, site = kind(folder / "home"), ServedSite(folder / "data")
    try:
        client.connect(site.folder)
        terminal = client.open(is_shared=True) if kind is Codex else client.open()
        page = browser.new_page()
        page.add_init_script(STOPWATCH)
        sign_in(page, site)
        page.goto(site.origin)
        rounds = [one_round(client, terminal, page, f"round{number}") for number in range(ROUNDS)]
        page.close()
        times = allowance(site, folder)
        for name, value in times.items():
            out.figure(f"{kind.__name__}: one {name}", value, "ms")
        for name, values in zip(("call to row", "click to command"), zip(*rounds, strict=True), strict=True):
            out.figure(f"{kind.__name__}: {name}", statistics.median(values), "ms")
            out.target("Against a hook and a fragment", statistics.median(values) / sum(times.values()), at_most=3)
    finally:
        client.stop()
        site.stop()


def tool_calls(folder, out):
    """The time between two tool calls of a headless Claude Code, with and without the hooks."""
    site, clients = ServedSite(folder / "data"), {name: Claude(folder / name) for name in ("with", "without")}
    try:
        clients["with"].connect(site.folder)
        gaps = {name: [] for name in clients}
        for name, client in list(clients.items()) * 2:
            client.run("Go.", *[timed_call(gaps[name])] * 20)
        for name, marks in gaps.items():
            pairs = zip(marks[1::2], marks[2::2], strict=False)
            out.figure(f"A tool call, {name} the hooks", statistics.median(b - a for a, b in pairs) * 1000, "ms")
    finally:
        for each in (site, *clients.values()):
            each.stop()


def timed_call(marks):
    def answer():
        marks.append(time.perf_counter())
        time.sleep(0.3)  # A model thinks, and the last call's hook ends meanwhile.
        marks.append(time.perf_counter())
        return OwnTool("Bash", {"command": "true"})

    return answer


if __name__ == "__main__":
    out = Report()
    with tempfile.TemporaryDirectory() as top, sync_playwright() as playwright:
        folders = {name: Path(top, name) for name in ("tools", "Claude", "Codex")}
        for each in folders.values():
            each.mkdir()
        tool_calls(folders["tools"], out)
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for kind in (Claude, Codex):
            answering(kind, folders[kind.__name__], chromium, out)
    sys.exit(out.missed)
