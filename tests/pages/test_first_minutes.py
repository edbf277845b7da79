"""What a newcomer with only Claude Code or Codex meets."""

import json
import re

import pytest

from tests.support.commands import call_command
from tests.support.waiting import until

JARGON = re.compile(r"\b(managers?|personas?|bridges?|advancement|receipts?|rabi|dsh|agent hosts?)\b", re.IGNORECASE)


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name, folder in (("CLAUDE_CONFIG_DIR", "claude"), ("CODEX_HOME", "codex"), ("DSH_HOME", "dsh")):
        monkeypatch.setenv(name, str(tmp_path / folder))
    (tmp_path / "claude").mkdir()
    monkeypatch.setenv("PATH", "")  # An agent is also found by its program, which the developer may have.
    return tmp_path


def hook(site, **event):
    headers = site.agent_headers()
    return site.http.post(
        "/agent/hook?agent=claude", json={"session_id": "s", "cwd": "/srv/shop"} | event, headers=headers
    )


def in_sight(page):
    for fold in page.all("details:not([open], .menu)"):
        for part in fold.find_all(lambda each: each.name != "summary", recursive=False):
            part.decompose()
    for hidden in page.all("[hidden], dialog, template, code"):
        hidden.decompose()
    return page.text() + " ".join(each["title"] for each in page.all("[title]"))


def test_the_owner_connects_an_agent_that_was_found_and_sees_its_first_session(home, start_site):
    site = start_site()
    page = until(lambda: (now := site.page("/", as_owner=True)).all("#found-agents") and now)
    assert "Codex" not in page.text("#found-agents")
    named = page.texts("[data-agent=claude] code")
    assert str(home) not in site.page("/").source
    assert site.http.post("/connect/", data={"agent": "claude"}).status_code == 403
    assert "Connected" in site.submit(page, "[data-agent=claude] form", as_owner=True, agent="claude").text("li")
    written = [each for each in (home / "claude").rglob("*") if each.is_file()]
    assert {next((name for name in named if each.is_relative_to(name)), each) for each in written} == set(named)
    assert "Codex" not in call_command(site.folder, "doctor").stdout
    hook(site, hook_event_name="UserPromptSubmit", prompt="Prune the trees")
    assert "Prune the trees" in site.page("/", as_owner=True).text("#sessions")


def test_a_broken_settings_file_is_named_and_left_alone(home, start_site):
    (home / "claude" / "settings.json").write_text("{", encoding="utf-8")
    refused = start_site().owner.post("/connect/", data={"agent": "claude"})
    assert refused.status_code == 409
    assert "settings.json is not valid JSON" in refused.text
    assert [each.name for each in (home / "claude").iterdir()] == ["settings.json"]


def test_dsh_is_connected_in_the_files_that_the_page_names(home, start_site):
    (home / "dsh").mkdir()
    site = start_site()
    named = site.page("/settings/", as_owner=True).texts("[data-agent=dsh] code")
    site.owner.post("/connect/", data={"agent": "dsh"})
    written = [str(each) for each in (home / "dsh").rglob("*") if each.is_file()]
    assert written
    assert [each for each in written if not each.startswith(tuple(named))] == []


def test_only_the_plan_tools_are_allowed_unasked(builtin):
    def decision(tool):
        answer = hook(builtin, hook_event_name="PreToolUse", tool_name=f"mcp__rabisite__{tool}", tool_input={})
        return json.loads(answer.text)["hookSpecificOutput"].get("permissionDecision")

    assert decision("update_step") == "allow"
    assert decision("rabiroute_manager_api") is None


def test_no_page_speaks_of_rabi_or_dsh_to_someone_who_has_neither(home, start_site):
    site = start_site()
    until(lambda: site.page("/").all("#welcome"))
    seen = {"first": in_sight(site.page("/", as_owner=True))}
    hook(site, hook_event_name="UserPromptSubmit", prompt="Prune")
    until(lambda: site.page("/workspace/").all("[data-key=known] .row"))
    seen["no plan"] = in_sight(site.page("/panel/?sessionId=s", as_owner=True))
    token = site.agent_headers()
    call = {
        "name": "create_plan",
        "sessionId": "s",
        "callId": "c",
        "arguments": {"title": "A", "goal": "B", "steps": ["C"]},
    }
    site.http.post("/agent/tool", json=call, headers=token)
    site.drawn("s")
    pages = ["/", "/?all=1", "/session/?sessionId=s", "/usage/", "/settings/", "/task/new/", "/changes/?sessionId=s"]
    pages += ["/panel/?sessionId=s"]
    pages += [f"{each}?path=/srv/shop" for each in ("/workspace/", "/advance/settings/", "/advance/check/")]
    seen |= {path: in_sight(site.page(path, as_owner=True)) for path in pages}
    found = [
        (name, text[max(0, each.start() - 50) : each.end() + 40])
        for name, text in seen.items()
        for each in JARGON.finditer(text)
    ]
    assert found == []
