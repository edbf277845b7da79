"""What rabisite adds to Claude Code's terminal, and how soon that obeys: `python -m tests.benchmarks.terminal`.

Name `memory` or `steering` to run only that part.
"""

import contextlib
import shutil
import sqlite3
import statistics
import sys
import tempfile
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.benchmarks.measure import Report
from tests.benchmarks.sessions import allowance
from tests.support.browser import QUIET, sign_in
from tests.support.clients import Claude
from tests.support.desk import Desk, held_until
from tests.support.model import Call
from tests.support.served import ServedSite
from tests.support.waiting import until

ROUNDS, ROUNDS_AT_THE_KEYBOARD = 9, 3
MB = 10**6
PLAN = {"title": "Plant an orchard", "goal": "Pears", "steps": ["Dig", "Plant"]}
# The page notes by the machine's clock when a button is pressed, and when the row last entered each group.
STOPWATCH = """window.enteredAt = {};
new MutationObserver(() => {
  const group = document.querySelector("li.session")?.dataset.group;
  if (group !== window.group) enteredAt[(window.group = group)] = Date.now();
}).observe(document, { childList: true, subtree: true, attributes: true });
addEventListener("click", () => (window.clickedAt = Date.now()), true);"""


def now():
    return time.time() * 1000


@contextlib.contextmanager
def connected(folder):
    with contextlib.ExitStack() as stack:
        site, client = ServedSite(folder / "data"), Claude(folder / "home")
        stack.callback(site.stop)
        stack.callback(client.stop)
        client.connect(site.folder)
        yield site, client
        assert not site.errors(), site.log()


def private_memory(processes):
    return sum(each.memory_full_info().uss for each in processes) / MB


def own_memory(terminal):
    return sum(each.anonymous for each in terminal.process.memory_maps()) / MB


def take_a_turn(client, terminal, *calls):
    words = f"Done {len(client.requests)}."
    client.play(*calls, words)
    terminal.enter(f"Go on {len(client.requests)}")
    terminal.wait_for(words)
    time.sleep(3)  # Its hooks end meanwhile.


def memory(folder, out):
    """The terminal is the only one, so its children share their libraries with the site alone."""
    bare = Claude(folder / "bare")
    try:
        alone = bare.open()
        take_a_turn(bare, alone)
        out.figure("Processes below a terminal without rabisite", len(alone.process.children()))
        out.figure("Its own memory that no file backs", own_memory(alone), "MB")
    finally:
        bare.stop()
    with connected(folder) as (_site, client):
        terminal = client.open("--allowedTools=mcp__rabisite")
        calls = [Call("create_plan", PLAN), *[Call("read_plan", {})] * 20]
        for when, turn in (("after a turn", []), ("after 21 tool calls", calls)):
            take_a_turn(client, terminal, *turn)
            children = terminal.process.children(recursive=True)
            out.figure(f"With rabisite, its own memory {when}", own_memory(terminal), "MB")
            for child in children:
                job = next((each for each in ("mcp", "listen") if each in child.cmdline()), child.name())
                out.figure(f"{job}, {when}", private_memory([child]), "MB")
            out.target(f"Private memory of the {len(children)} processes, in MB", private_memory(children), at_most=20)
        assert "Plant an orchard" in client.context


def recorded_end(site):
    """When the site stored the end of the last turn."""
    with contextlib.closing(sqlite3.connect(site.folder / "rabisite.sqlite3")) as database:
        [stored] = database.execute("SELECT max(state_at) FROM host_session").fetchone()
    return datetime.fromisoformat(stored).replace(tzinfo=UTC).timestamp() * 1000


@contextlib.contextmanager
def sent_turn(desk):
    """Yields the time from Send to the model's request. The model does not answer."""
    asked_at, over = [], threading.Event()
    time.sleep(1)  # The row takes no click while it has only just moved.
    desk.reply("Take your time.", lambda: asked_at.append(now()) or held_until(over)())
    until(lambda: asked_at)
    took = asked_at[0] - desk.page.evaluate("clickedAt")
    desk.expect_state("Working")
    time.sleep(1)
    try:
        yield took
    finally:
        over.set()


@contextlib.contextmanager
def typed_turn(desk):
    over = threading.Event()
    desk.terminal.press("C-u")  # Esc may have put the last prompt back.
    desk.prompt(f"Think {len(desk.client.requests)}", held_until(over))
    desk.expect_state("Working")
    time.sleep(2.5)  # A hook is believed for 2 s.
    try:
        yield
    finally:
        over.set()


def shown_at(desk, group):
    desk.page.mouse.move(0, 0)
    time.sleep(0.6)  # Asking the page would take the processor from what is timed.
    desk.page.wait_for_function("(group) => window.group === group", arg=group, polling=200)
    return desk.page.evaluate(f"enteredAt.{group}")


def send_and_stop(desk):
    with sent_turn(desk) as to_the_model:
        desk.press("Stop")
        shown = shown_at(desk, "your_turn")
        clicked = desk.page.evaluate("clickedAt")
        return to_the_model, recorded_end(desk.site) - clicked, shown - clicked


def escape(desk):
    with typed_turn(desk):
        pressed = now()
        desk.terminal.press("Escape")
        return shown_at(desk, "your_turn") - pressed


def kill(desk):
    with typed_turn(desk):
        killed = now()
        desk.terminal.kill()
        time.sleep(2)
        return recorded_end(desk.site) - killed


def steering(folder, out):
    with connected(folder) as (site, client), sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        page.add_init_script(STOPWATCH)
        sign_in(page, site)
        page.goto(site.origin)
        desk = Desk(client, site, page)
        desk.open_after_a_turn()
        rounds = [send_and_stop(desk) for _ in range(ROUNDS)]
        escapes = [escape(desk) for _ in range(ROUNDS_AT_THE_KEYBOARD)]
        killing = kill(desk)
        page.close()
        times = allowance(site, folder)
    for name, value in times.items():
        out.figure(f"One {name}", value, "ms")
    sent, stopped, shown = map(statistics.median, zip(*rounds, strict=True))
    for name, took in (("Send to the model's request", sent), ("Stop to the turn's end", stopped)):
        out.figure(name, took, "ms")
        out.target("Against a hook and a fragment", took / sum(times.values()), at_most=3)
    out.figure("Stop until the page shows that", shown, "ms")
    out.figure("Esc in the terminal until the page shows it", statistics.median(escapes), "ms")
    out.figure("A kill to the session's end, once", killing, "ms")


if __name__ == "__main__":
    out, parts = Report(), {"memory": memory, "steering": steering}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), out)
    sys.exit(out.missed)
