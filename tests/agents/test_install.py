"""`rabisite install-agent`, and what `rabisite doctor` says of it."""

import json
import os
import shutil
import subprocess
import tomllib

import psutil
import pytest

from rabisite.runtime import own_program
from rabisite.sessions import connecting
from rabisite.sessions.models import Host
from tests.support import databases
from tests.support.commands import call_command, run_command
from tests.support.hooked import Hooked
from tests.support.served import ServedSite

THEIRS = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "notify 完成"}]}]}, "model": "m"}
TOML = '# Mine\nmodel = "m"  # the best\n\n[mcp_servers.other]\ncommand = "other"\n'
FILES = {"claude": (".claude/settings.json", ".claude.json"), "codex": (".codex/hooks.json", ".codex/config.toml")}


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path / "my 主目录"
    for name in (".claude", ".codex"):
        (home / name).mkdir(parents=True)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    return home


def parsed(file):
    return (tomllib if file.suffix == ".toml" else json).loads(file.read_text(encoding="utf-8-sig"))


@pytest.mark.parametrize("agent", FILES)
def test_it_keeps_the_rest_is_repeatable_and_removing_restores_every_byte(data, home, agent):
    hooks, servers = (home / name for name in FILES[agent])
    hooks.write_text(json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n", encoding="utf-8-sig", newline="\r\n")
    servers.write_text(TOML if agent == "codex" else '{\n  "userID": "1"\n}\n', encoding="utf-8")
    before = [each.read_bytes() for each in (hooks, servers)]
    call_command(data, "install-agent", agent.upper()).check_returncode()
    installed = [each.read_bytes() for each in (hooks, servers)]
    theirs, ours = parsed(hooks)["hooks"]["Stop"]
    assert (theirs, f" hook --agent {agent} " in ours["hooks"][0]["command"]) == (THEIRS["hooks"]["Stop"][0], True)
    assert parsed(servers)["mcp_servers" if agent == "codex" else "mcpServers"]["rabisite"]["args"][-1] == str(data)
    call_command(data, "install-agent", agent)
    assert [each.read_bytes() for each in (hooks, servers)] == installed
    assert "is removed" in call_command(data, "install-agent", agent, "--remove").stdout
    assert [each.read_bytes() for each in (hooks, servers)] == before
    assert "nothing of rabisite" in call_command(data, "install-agent", agent, "--remove").stdout


@pytest.mark.parametrize(
    ("agent", "which", "content"),
    [
        ("claude", 0, b'{"hooks": {},}'),
        ("claude", 0, b'{"hooks": {"Stop": "ring"}}'),
        ("claude", 1, b"[]"),
        ("codex", 1, b"model = "),
        ("codex", 1, '# 注释\nmodel = "m"'.encode("gbk")),
        ("codex", 1, b"mcp_servers = 1"),
    ],
)
def test_a_broken_file_is_named_and_nothing_is_written(data, home, agent, which, content):
    broken = home / FILES[agent][which]
    broken.write_bytes(content)
    done = call_command(data, "install-agent", agent)
    assert (done.returncode, str(broken) in done.stderr, "Nothing was changed" in done.stderr) == (1, True, True)
    assert ([each for each in home.rglob("*") if each.is_file()], broken.read_bytes()) == ([broken], content)


def test_it_adds_to_an_inline_table(data, home):
    file = home / FILES["codex"][1]
    file.write_text('mcp_servers = { other = { command = "other" } }\n[tui]\nx = 1\n', encoding="utf-8")
    call_command(data, "install-agent", "codex").check_returncode()
    assert (list(parsed(file)["mcp_servers"]), parsed(file)["tui"]) == (["other", "rabisite"], {"x": 1})


def test_the_doctor_checks_the_hooks_and_the_server(data, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "elsewhere"))
    for agent in FILES:
        call_command(data, "install-agent", agent)
    healthy = call_command(data, "doctor")
    assert (
        healthy.returncode,
        healthy.stdout.count("Its MCP server is installed"),
        healthy.stdout.count("none has run"),
    ) == (0, 2, 2)
    (home / "elsewhere" / ".claude.json").unlink()
    (home / FILES["codex"][0]).unlink()
    said = call_command(data, "doctor").stdout
    assert "failed  Claude Code: Its MCP server is missing" in said
    assert "failed  Codex: Its hooks are missing" in said


def test_the_waking_hooks_of_the_last_release_give_way_to_the_mod(db, home):
    installer, folder = connecting.every()["claude"], home / ".claude"
    installer.connect(folder)
    current = parsed(folder / "settings.json")
    old = parsed(folder / "settings.json")
    command = old["hooks"]["Stop"][0]["hooks"][0]["command"].replace(" --data-dir", " --job wake --data-dir")
    for event in ("SessionStart", "UserPromptSubmit", "Stop", "Notification"):
        old["hooks"][event].append({"hooks": [{"type": "command", "command": command, "asyncRewake": True}]})
    (folder / "settings.json").write_text(json.dumps(old), encoding="utf-8")
    shutil.rmtree(folder / "skills")
    Host.objects.update(edition="")
    assert "now up to date" in connecting.bring_up_to_date()[0]
    assert parsed(folder / "settings.json") == current
    assert (folder / "skills" / "rabisite" / "hooks" / "register.js").exists()


def test_a_skill_of_the_users_own_is_neither_replaced_nor_removed(data, home):
    skill = home / ".claude" / "skills" / "rabisite" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("Mine", encoding="utf-8")
    assert "was not written by rabisite" in call_command(data, "install-agent", "claude").stderr
    call_command(data, "install-agent", "claude", "--remove")
    assert [each for each in home.rglob("*") if each.is_file()] == [skill]


@pytest.mark.parametrize(
    ("version", "entry", "expected"),
    [("2.1.90", "cli", "Version 2.1.90 is too old"), ("2.1.358", "cli", "has not loaded"), ("2.1.358", "sdk-cli", "")],
)
def test_the_row_and_the_doctor_say_why_a_terminal_lacks_the_mod(home, start_site, tmp_path, version, entry, expected):
    site, folder = start_site(), home / ".claude"
    call_command(site.folder, "install-agent", "claude").check_returncode()
    for name in ("projects/orchard", "sessions"):
        (folder / name).mkdir(parents=True)
    its = Hooked(site, folder / "projects" / "orchard", tmp_path)
    terminal = {"pid": os.getpid(), "sessionId": its.id, "version": version, "entrypoint": entry}
    terminal["startedAt"] = (psutil.Process().create_time() - 30) * 1000
    (folder / "sessions" / "1.json").write_text(json.dumps(terminal), encoding="utf-8")
    its.hook("Stop")
    for said in (its.row().soup.text, call_command(site.folder, "doctor").stdout):
        assert expected in said
        assert ("woken or stopped" in said) == bool(expected)


def test_to_dos_are_switched_on_only_when_asked_for_and_stay(home, start_site):
    site, file, row = start_site(), home / FILES["claude"][0], ".found-agents > [data-agent=claude]"
    page = site.submit(site.page("/settings/", as_owner=True), f"{row} [data-key=connect]", as_owner=True)
    assert "env" not in parsed(file)
    page = site.submit(page, f"{row} [data-key=todos]", as_owner=True)
    assert page.all(f"{row} [data-key=todos]") == []
    site.submit(page, f"{row} [data-key=disconnect]", as_owner=True)
    assert parsed(file) == {"env": {"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"}}

    file.unlink()
    site.submit(site.page("/settings/", as_owner=True), f"{row} [data-key=connect]", as_owner=True, todos="on")
    assert "env" in parsed(file)
    file.unlink()
    call_command(site.folder, "install-agent", "claude", "--todos")
    assert "env" in parsed(file)


def start_says(data):
    site = ServedSite(data)
    site.stop()
    return site.log().partition("Sign in with this link")[0]


@pytest.mark.served
def test_the_site_updates_what_an_earlier_release_installed_but_not_what_the_user_changed_since(data, home):
    for agent in FILES:
        call_command(data, "install-agent", agent)
    files = [home / FILES[agent][0] for agent in FILES]
    current = [parsed(each) for each in files]
    for file in files:
        first = {event: groups[:1] for event, groups in parsed(file)["hooks"].items() if "Tool" not in event}
        file.write_text(json.dumps({"hooks": first}).replace(" ; exit 0", ""), encoding="utf-8")
    databases.sql(data, "UPDATE host_host SET edition = ''")
    assert "out of date" in call_command(data, "doctor").stdout
    assert "trust the hooks" in start_says(data)
    assert [parsed(each) for each in files] == current

    del current[1]["hooks"]["Stop"]
    files[1].write_text(json.dumps(current[1]), encoding="utf-8")
    assert "install-agent codex" in start_says(data)
    assert parsed(files[1]) == current[1]


@pytest.mark.parametrize("fate", ["taken out", "another site's"])
def test_hooks_that_are_not_this_sites_are_never_updated(db, home, fate):
    connecting.every()["codex"].connect(home / ".codex")
    file = home / FILES["codex"][0]
    others = file.read_text(encoding="utf-8").replace("--data-dir ", "--data-dir /other")
    file.write_text("{}" if fate == "taken out" else others, encoding="utf-8")
    Host.objects.update(edition="")
    before = file.read_bytes()
    [said] = connecting.bring_up_to_date()
    assert "install-agent codex" in said
    assert file.read_bytes() == before


def test_a_second_config_folder_is_connected_beside_the_first_and_each_goes_alone(home, start_site, monkeypatch):
    site, work = start_site(), home / ".claude-work"
    call_command(site.folder, "install-agent", "claude").check_returncode()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(work))
    call_command(site.folder, "install-agent", "claude").check_returncode()
    said = call_command(site.folder, "doctor").stdout
    assert said.count("Its MCP server is installed") == 2
    page, rows = site.page("/settings/", as_owner=True), ".found-agents > [data-agent=claude]"
    assert page.texts(f"{rows} code") == [str(home / ".claude"), str(work)]
    page = site.submit(page, f"{rows}:first-child [data-key=disconnect]", as_owner=True)
    assert page.texts(f"{rows} code") == [str(work)]
    assert parsed(home / FILES["claude"][0]) == {}
    assert "Stop" in parsed(work / "settings.json")["hooks"]


def test_dotted_keys_keep_their_settings_and_the_old_file_is_kept(data, home):
    file, text = home / FILES["codex"][1], 'mcp_servers.docs.command = "x"\nmodel = "m"\n'
    file.write_text(text, encoding="utf-8")
    said = call_command(data, "install-agent", "codex").stdout
    assert parsed(file)["model"] == "m"
    assert list(parsed(file)["mcp_servers"]) == ["docs", "rabisite"]
    [copy] = (data / "replaced").iterdir()
    assert copy.read_text(encoding="utf-8") == text
    assert f"config.toml as it was is kept at {copy}." in said
    call_command(data, "install-agent", "codex", "--remove").check_returncode()
    assert file.read_text(encoding="utf-8") == text


def hook_commands(home, agent):
    groups = (group for each in parsed(home / FILES[agent][0])["hooks"].values() for group in each)
    return [hook for group in groups for hook in group["hooks"]]


@pytest.mark.skipif(not shutil.which("sh"), reason="It runs the hooks in sh.")
@pytest.mark.parametrize("agent", FILES)
@pytest.mark.parametrize("status", [None, 2], ids=["deleted", "broken"])
def test_no_hook_ever_fails(data, home, tmp_path, monkeypatch, agent, status):
    program = tmp_path / "rabisite"
    monkeypatch.setattr(own_program, "words", lambda: [str(program)])
    call_command(data, "install-agent", agent).check_returncode()
    if status:
        program.write_text(f"#!/bin/sh\nexit {status}\n", encoding="utf-8")
        program.chmod(0o755)
    for hook in hook_commands(home, agent):
        done = subprocess.run(["sh", "-c", hook["command"]], capture_output=True)
        assert done.returncode == 0
        assert done.stdout == b""


@pytest.mark.skipif(databases.ON_POSTGRES, reason="It damages a SQLite file.")
@pytest.mark.parametrize("database", ["whole", "damaged", "no database"])
def test_uninstalling_takes_it_out_of_every_agent_and_keeps_the_data(data, home, database):
    for agent in FILES:
        call_command(data, "install-agent", agent).check_returncode()
    call_command(data, "install-bridge", "--dsh-home", home / ".dsh").check_returncode()
    if database == "damaged":
        databases.damage(data, "host_host")
    elif database == "no database":
        (data / "rabisite.sqlite3").write_bytes(b"x" * 5000)
    done = run_command(data, "uninstall")
    assert (done.returncode, done.stderr) == (0, "")
    assert [each for each in home.rglob("*") if each.is_file() and b"rabisite" in each.read_bytes()] == []
    assert list(home.rglob("*rabisite*")) == []
    assert (data / "rabisite.sqlite3").exists()


def test_uninstalling_finds_another_folder_and_goes_on_past_broken_settings(data, home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("CODEX_HOME", str(home / "work"))
        call_command(data, "install-agent", "codex").check_returncode()
    (home / FILES["claude"][0]).write_text("{", encoding="utf-8")
    done = call_command(data, "uninstall")
    assert (done.returncode, "settings.json is not valid JSON" in done.stderr) == (1, True)
    assert parsed(home / "work" / "hooks.json") == {}


@pytest.mark.parametrize("agent", ["claude", "codex", "dsh"])
def test_settings_says_what_the_files_say_and_repairs_and_disconnects(home, start_site, agent):
    (home / ".dsh").mkdir()
    site, row = start_site(), f".found-agents > [data-agent={agent}]"
    file = home / (FILES[agent][0] if agent in FILES else ".dsh/rabisite-bridge.json")

    def press(action):
        page = site.page("/settings/", as_owner=True)
        assert site.submit(page, f"{row} [data-key={action}]").status == 403
        return site.submit(page, f"{row} [data-key={action}]", as_owner=True).attribute(row, "data-standing")

    assert press("connect") == "connected"
    file.write_text("{}", encoding="utf-8")
    assert site.page("/settings/", as_owner=True).text(f"{row} .unwell") == "Needs repair"
    assert press("repair") == "connected"
    assert "failed" not in call_command(site.folder, "doctor").stdout
    assert press("disconnect") == "not_connected"
    assert not file.exists() or parsed(file) == {}


def test_repairing_a_second_config_folder_is_not_left_to_a_command_for_the_first(db, home):
    connecting.every()["claude"].connect(home / ".claude-work")
    (home / ".claude-work" / "settings.json").write_text("{}", encoding="utf-8")
    [said] = connecting.bring_up_to_date()
    assert said.endswith("Press Repair in Settings.")
    assert "install-agent" not in str(connecting.findings())
