"""Tasks on the real Claude Code, Codex, DSH and `dsh --profile acp`, with scripted models, followed in a browser."""

import json
import shlex
import threading
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.checkout import Checkout
from tests.support.clients import Claude, Codex, OwnTool
from tests.support.desk import CLAUDE_QUESTION, bash, escalated, expect_progress, held_until, take_over
from tests.support.dsh import REPAIR
from tests.support.model import Call
from tests.support.pair import Pair
from tests.support.tasks import TaskDesk
from tests.support.waiting import until

pytestmark = [pytest.mark.clients, pytest.mark.browser]

FINISH = Call("update_step", {"step": 1, "status": "done"})


def command_with(variables, *words):
    return shlex.join(["env", *(f"{name}={value}" for name, value in variables.items()), *map(str, words)])


def commands_of(*clients):
    flags = {"claude": ["--permission-mode", "default"], "codex": []}  # In auto mode, it would not ask before an edit.
    return {f"{each.name}_command": command_with(each.env, each.executable, *flags[each.name]) for each in clients}


@pytest.fixture
def client_of(tmp_path, monkeypatch):
    made = []

    def make(kind):
        made.append(kind(tmp_path / kind.name))
        made[-1].checkout = Checkout(made[-1].workspace)
        monkeypatch.setenv(
            {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}[kind.name], str(made[-1].home / f".{kind.name}")
        )
        return made[-1]

    yield make
    for each in made:
        each.stop()


def row_of(page, title):
    return page.locator("li.session").filter(has=page.locator(".head .name", has_text=title))


def expect_state(row, words):
    expect(row.locator(".head .presence")).to_have_text(words, timeout=60_000)


def agents_of(site, client):
    below = {each.pid for each in psutil.Process(site.process.pid).children(recursive=True)}
    return below & {each.pid for each in psutil.process_iter(["name"]) if each.info["name"] == client.name}


def reply(pane, text):
    pane.get_by_role("textbox", name="Reply").fill(text)
    pane.get_by_role("button", name="Send", exact=True).click()


@pytest.mark.parametrize("kind", [Claude, Codex], ids=["claude", "codex"])
def test_a_started_session_is_answered_stopped_taken_over_and_resumed(kind, client_of, data, start_site, new_page):
    client, asking = client_of(kind), bash if kind is Claude else escalated
    if kind is Claude:  # Its hooks must not report the site's own run as a terminal's.
        client.env["CLAUDE_CONFIG_DIR"] = str(client.home / ".claude")
        (client.home / ".claude").mkdir()
        (client.home / ".claude.json").rename(client.home / ".claude" / ".claude.json")
        client.connect(data)
    site = start_site(**commands_of(client))
    page = new_page(site.new_link(), height=1000)
    questions = [CLAUDE_QUESTION] if kind is Claude else []
    client.play(asking("touch allowed"), asking("touch denied"), *questions, FINISH, "Planted.")
    page.get_by_role("link", name="New task").click()
    page.get_by_label("What is to be done?").fill("--version $(touch owned) 种树")
    page.get_by_label("Repository").fill(f' "{client.workspace}" ')
    page.get_by_role("button", name="Start now").click()

    row, pane = row_of(page, "--version"), page.locator("#pane")
    expect(pane.locator(".shell-command")).to_contain_text("touch allowed", timeout=60_000)
    assert not (client.workspace / "allowed").exists()
    pane.get_by_role("button", name="Allow", exact=True).click()
    expect(pane.locator(".shell-command")).to_contain_text("touch denied")
    pane.get_by_label("Reason for denying").fill("Not that one.")
    pane.get_by_role("button", name="Deny", exact=True).click()
    if questions:
        pane.get_by_label("Plums").check()
        pane.get_by_role("button", name="Send answer").click()
    expect_state(row, "Your turn")
    expect(row.locator(".last-words")).to_contain_text("Planted.")
    expect_progress(pane, "1/1")
    assert "Not that one." in client.context
    assert "--version $(touch owned) 种树" in client.context
    assert {"allowed", "denied", "owned"} & {each.name for each in client.workspace.iterdir()} == {"allowed"}

    agents = agents_of(site, client)
    client.play(asking("touch steered"), "Steered.")
    reply(pane, r"\/clear is only a word")
    expect(pane.locator(".shell-command")).to_contain_text("touch steered", timeout=60_000)
    expect(pane.locator(".outgoing")).to_contain_text("Delivered")
    session_id = row.get_attribute("data-key").removeprefix("session:")
    pane.get_by_role("textbox", name="Reply").fill("And pears")
    pane.get_by_role("button", name="Send now").click()
    expect(pane.locator(".outgoing[data-state=handed]", has_text="And pears")).to_be_visible()
    pane.get_by_role("button", name="Allow", exact=True).click()
    expect(row.locator(".last-words")).to_contain_text("Steered.")
    assert "And pears" in client.context
    assert agents_of(site, client) == agents
    assert client.context.count("/clear is only a word") == 1
    client.play("A summary.")
    reply(pane, "/compact")
    until(lambda: not client.answers)
    expect(pane.locator(".outgoing").last).to_contain_text("Command run")
    expect_state(row, "Your turn")

    *_, program, verb, named = take_over(pane)
    assert program == client.name
    assert named == session_id
    until(lambda: not agents_of(site, client))
    terminal = client.open(verb, session_id)
    client.play("In the terminal.")
    terminal.enter("Go on here")
    expect(row.locator(".last-words")).to_contain_text("In the terminal.", timeout=60_000)
    expect(pane.get_by_text("Take over in a terminal")).to_have_count(0)
    terminal.kill()
    page.get_by_role("link", name="Ended 1").click(timeout=60_000)
    client.play(asking("touch stopped"))
    reply(pane, "Come back")
    expect(pane.locator(".shell-command")).to_contain_text("touch stopped", timeout=60_000)
    pane.get_by_role("button", name="Stop", exact=True).click()
    expect_state(row, "Your turn")
    expect(pane.locator(".agent-request")).to_have_count(0)
    assert [client.context.count(each) for each in ("Go on here", "Come back")] == [1, 1]


@pytest.mark.parametrize("kind", [Claude, Codex], ids=["claude", "codex"])
def test_an_agent_that_is_not_signed_in_says_so(kind, client_of, start_site, monkeypatch):
    client = client_of(kind)
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY"):
        monkeypatch.delenv(name, raising=False)
        client.env.pop(name, None)
    if kind is Codex:
        (client.home / ".codex" / "config.toml").write_text("analytics.enabled = false", encoding="utf-8")
    desk = TaskDesk(start_site(**commands_of(client)), client.workspace)
    for when in ("now", "queue"):
        assert "not signed in" in desk.post("Anything", when=when, trust=str(desk.folder)).json()["message"]


def acp_command(dsh):
    from deepseek_harness_runtime import bundled_runtime_path

    patch = dsh.home.parent / "acp.yml"
    rows = [*dsh.rows, {"id": "acp", "config": {"provider": "scripted", "model": "m1"}}]
    patch.write_text(json.dumps(rows), encoding="utf-8")
    variables = {
        "HOME": dsh.home.parent,
        "DSH_HOME": dsh.home.parent / "acp",
        "DSH_TELEMETRY_DISABLED": 1,
        "SCRIPTED_KEY": "x",
    }
    return command_with(variables, bundled_runtime_path(), "--profile", "acp", "--patch", REPAIR, "--patch", patch)


def finishing_through_the_manager(site, task):
    """DSH has the Manager's own API in place of the typed tools."""
    path = f"/api/roles/default/plans/{task['planId']}"
    headers = {"Idempotency-Key": "finish", "If-Match": site.http.get(path).headers["ETag"]}
    body = {"status": "completed", "steps": [{"id": "step-1", "title": "Water", "completedAt": "2026-01-01T00:00:00Z"}]}
    call = {"method": "PATCH", "path": path, "bodyJson": json.dumps(body), "requestHeadersJson": json.dumps(headers)}
    return Call("rabiroute_manager_api", call)


@pytest.mark.dsh
def test_a_queue_of_four_agents_runs_to_its_end_through_an_approval_and_a_kill(client_of, data, new_page):
    claude, codex = client_of(Claude), client_of(Codex)
    with Pair(data.parent) as pair:
        settings = commands_of(claude, codex) | {"acp_agents": "Harness: " + acp_command(pair.dsh)}
        desk = TaskDesk(pair.start(**settings).site, claude.workspace)
        never, tasks = threading.Event(), {}
        claude.play(bash("echo deep > hole"), held_until(never), FINISH, "Dug.")
        codex.play(OwnTool("exec_command", {"cmd": "cat hole > tree"}), FINISH, "Planted.")
        pair.model.play(
            Call("write", {"file_path": "water", "content": "wet"}),
            lambda asked: finishing_through_the_manager(desk.site, tasks["Water"]),
            "Watered.",
            Call("write", {"file_path": "basket", "content": "pears"}),
            lambda asked: Call(next(each for each in asked.tools if each.endswith("update_step")), FINISH.arguments),
            "Picked.",
        )
        with (codex.home / ".codex" / "config.toml").open("r+", encoding="utf-8") as file:
            text = file.read()
            file.seek(0)
            file.write('sandbox_mode = "danger-full-access"\n' + text)  # Its sandbox does not work in every container.
        desk.site.owner.post("/advance/brake/", data={"do": "stop"})
        for title, agent, after in (
            ("Dig", "claude", []),
            ("Plant", "codex", ["Dig"]),
            ("Water", "dsh", []),
            ("Pick", "harness", ["Plant", "Water"]),
        ):
            tasks[title] = desk.new(
                title,
                agent=agent,
                when="queue",
                worktree="on",
                trust=str(desk.folder),
                after=[tasks[each] for each in after],
            )
        page = new_page(desk.site.new_link(), height=1200)
        page.locator(".brake button").click()

        page.locator("#pane").get_by_role("button", name="Allow", exact=True).click(timeout=60_000)
        until(lambda: len(claude.requests) == 2)
        desk.wait_for(tasks["Water"], "finished")
        expect(row_of(page, "Plant")).to_contain_text("It waits for “Dig”.")
        running = psutil.Process(desk.site.process.pid).children(recursive=True)
        assert any(each.name() == "claude" for each in running)
        desk.site.stop(kill=True)
        until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in running))
        never.set()

        desk.site = pair.start_site(**settings)
        page.reload()
        for title in ("Dig", "Plant", "Pick"):  # They run one after the other, which can outlast a single wait.
            desk.wait_for(tasks[title], "finished")

        page.goto(f"{desk.site.origin}/task/?roleId=default&planId={tasks['Pick']['planId']}")
        expect(page.locator("#files code")).to_have_text(["basket", "hole", "tree", "water"])
        assert claude.checkout.git("status", "--porcelain") == b""
        page.get_by_role("button", name="Merge into trunk").click()
        page.get_by_role("button", name="Remove the worktree and branch").click()
        expect(page.locator("#worktree")).to_have_count(0)
        assert Path(claude.workspace, "tree").read_text(encoding="utf-8") == "deep\n"
        starts = [each.context.count("This task is the plan") for each in (claude, codex)]
        assert [*starts, len(pair.model.heard("This task is the plan"))] == [1, 1, 2]
        assert desk.site.errors() == ""
