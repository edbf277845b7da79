"""Starting at log-in, and the command that adds an extra."""

import ast
import json
import os
import plistlib
import re
import sys

import pytest

from rabisite.cli import at_login, login_environment
from rabisite.runtime import extras, options
from tests.support.commands import call_command
from tests.support.paths import ROOT
from tests.support.waiting import in_background, let_pass, result_of


@pytest.mark.skipif(sys.platform != "linux", reason="It writes a unit of systemd's.")
def test_it_writes_one_unit_however_often_and_takes_it_away(data, tmp_path, monkeypatch):
    systemctl, unit = tmp_path / "bin" / "systemctl", tmp_path / "config/systemd/user/rabisite.service"
    systemctl.parent.mkdir()
    systemctl.write_text(
        f'#!/bin/sh\necho "$@" >> "{tmp_path}/calls"\n[ ! -e "{tmp_path}/broken" ]\n', encoding="utf-8"
    )
    systemctl.chmod(0o755)
    monkeypatch.setenv("PATH", f"{systemctl.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://gateway.example")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "hunter2")
    for port in (8001, 8002):
        said = call_command(data, "autostart", "--port", port).stdout
    text = unit.read_text(encoding="utf-8")
    assert f'"--data-dir" "{data}" "--host" "127.0.0.1" "--port" "8002"\n' in text
    assert "StandardOutput=null" in text
    assert "OOMPolicy=continue" in text
    assert 'Environment="ANTHROPIC_BASE_URL=https://gateway.example"' in text
    assert "ANTHROPIC_AUTH_TOKEN" in said.partition("left out")[2]
    assert "hunter2" not in text + said
    assert "--user enable rabisite.service" in (tmp_path / "calls").read_text(encoding="utf-8")
    assert "no longer" in call_command(data, "autostart", "--remove").stdout
    (tmp_path / "broken").touch()
    assert "systemctl --user daemon-reload` failed" in call_command(data, "autostart").stderr
    assert not unit.exists()


def test_a_path_stays_one_word_for_systemd_and_launchd():
    command = ["/py", '/我的 "data"/100%/$HOME\\']
    assert 'ExecStart="/py" "/我的 \\"data\\"/100%%/$$HOME\\\\"\n' in at_login.unit_text(command, {})
    assert plistlib.loads(at_login.launch_agent(command, {}))["ProgramArguments"] == command


def test_launchd_does_not_throttle_it():
    assert plistlib.loads(at_login.launch_agent(["/py"], {}))["ProcessType"] == "Interactive"


@pytest.mark.parametrize(
    ("name", "value", "kept"),
    [
        ("https_proxy", "http://proxy:3128", "http://proxy:3128"),
        ("HTTPS_PROXY", "http://ana:hunter2@proxy:3128", "http://ana@proxy:3128"),
        ("HTTP_PROXY", "ana:hun/t@er2@proxy:3128", "ana@proxy:3128"),
        ("NO_PROXY", "localhost,[::1]", "localhost,[::1]"),
        ("NODE_EXTRA_CA_CERTS", "/etc/a@b.pem", "/etc/a@b.pem"),
        ("CLAUDE_CODE_USE_BEDROCK", "1", "1"),
        ("OPENAI_BASE_URL", "https://hunter2@llm.example/v1?key=hunter2&v=1", "https://llm.example/v1?v=1"),
        ("RABISITE_DATABASE_URL", "postgres://ana:hunter2@db/r", "postgres://ana@db/r"),
        ("RABISITE_DATABASE_URL", "postgres://ana@db/r?password=hunter2", "postgres://ana@db/r"),
        ("RABISITE_REDIS_URL", "redis://:hunter2@cache", "redis://cache"),
        ("RABISITE_MANAGER_URL", "127.0.0.1:8790", "127.0.0.1:8790"),
        ("RABISITE_WEBHOOK_URL", "https://hooks.example/hunter2", None),
        ("RABISITE_SECRET_KEY", "hunter2", None),
        ("AWS_SECRET_ACCESS_KEY", "hunter2", None),
        ("ANTHROPIC_CUSTOM_HEADERS", "X-Key: hunter2", None),
    ],
)
def test_it_keeps_what_is_no_secret_and_names_the_rest(name, value, kept):
    found = login_environment.of({name: value, "EDITOR": "vi"}, options.registered())
    assert found.kept == ({name: kept} if kept else {})
    assert found.left_out + found.without_password == ([] if kept == value else [name])


@pytest.mark.served
def test_it_takes_over_when_a_running_site_ends_and_takes_an_earlier_releases_flag(data, start_site):
    first = start_site()
    waiting = in_background(start_site, "--at-login", "--require-sign-in")
    let_pass(3)
    assert not waiting.done()
    first.stop()
    assert result_of(waiting).stranger.get("/healthz").status_code == 200


def test_no_program_is_started_with_a_console_window():
    sources = [file for folder in ("rabisite", "plans", "recap", "speech") for file in (ROOT / folder).rglob("*.py")]
    starts = {
        f"{file.name}:{node.lineno}": "creationflags" in [each.arg for each in node.keywords]
        for file in sources
        if "subprocess" in (text := file.read_text(encoding="utf-8"))
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Call)
        and re.fullmatch(r"subprocess\.(Popen|run|call|check_\w+)", ast.unparse(node.func))
    }
    assert len(starts) > 5
    assert [place for place, has_flags in starts.items() if not has_flags] == []


@pytest.mark.parametrize(
    ("marker", "origin", "command"),
    [
        (
            "uv-receipt.toml",
            {"url": "https://example.org/r", "vcs_info": {"vcs": "git"}},
            'uv tool install --force "rabisite[speech] @ git+https://example.org/r"',
        ),
        (
            "pipx_metadata.json",
            {"url": "file:///my%20src", "dir_info": {}},
            f'pipx install --force "{os.sep}my src[speech]"',
        ),
        ("pyvenv.cfg", {"url": "file:///src", "dir_info": {"editable": True}}, f' -e "{os.sep}src[speech]"'),
    ],
)
def test_the_hint_about_an_extra_fits_the_installation(tmp_path, marker, origin, command):
    (tmp_path / marker).touch()
    assert extras.command_in(tmp_path, json.dumps(origin), "speech").endswith(command)
