"""Starting at log-in, and the command that adds an extra."""

import json
import os
import plistlib
import sys

import pytest

from rabisite.cli import at_login
from rabisite.runtime import extras
from tests.support.commands import call_command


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
    for port in (8001, 8002):
        call_command(data, "autostart", "--port", port).check_returncode()
    text = unit.read_text(encoding="utf-8")
    assert f'"--data-dir" "{data}" "--host" "127.0.0.1" "--port" "8002"\n' in text
    assert "StandardOutput=null" in text
    assert "--user enable rabisite.service" in (tmp_path / "calls").read_text(encoding="utf-8")
    assert "no longer" in call_command(data, "autostart", "--remove").stdout
    (tmp_path / "broken").touch()
    assert "systemctl --user daemon-reload` failed" in call_command(data, "autostart").stderr
    assert not unit.exists()


def test_a_path_stays_one_word_for_systemd_and_launchd():
    command = ["/py", '/我的 "data"/100%/$HOME\\']
    assert 'ExecStart="/py" "/我的 \\"data\\"/100%%/$$HOME\\\\"\n' in at_login.unit_text(command, {})
    assert plistlib.loads(at_login.launch_agent(command, {}))["ProgramArguments"] == command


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
