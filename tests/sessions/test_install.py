import json
import os

import pytest

from tests.support.commands import call_command

REFERENCE = "dsh-rabiroute-agent"
OWN = {
    "name": "dsh-profile-web",
    "dependencies": {"别的插件": "1.2.3", REFERENCE: "github:someone/plugin#abc"},
    "dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", REFERENCE, "别的插件"]}, "other": [1]},
}


@pytest.fixture
def home(tmp_path):
    return tmp_path / "my DSH 目录"


@pytest.fixture
def manifest(home):
    file = home / "profiles" / "web" / "package.json"
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps(OWN, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    (file.parent / "cordis.patch.yml").write_text("- {id: mine, disabled: true}\n", encoding="utf-8")
    return file


@pytest.fixture
def run(data, home, monkeypatch):
    def command(*flags, typed=""):
        with monkeypatch.context() as patch:
            patch.setenv("DSH_HOME", f' "{home}" ')
            patch.setenv("PATH", "")  # With no Node or pnpm in reach.
            return call_command(data, "install-bridge", *flags, typed=typed)

    return command


def snapshot(home):
    return {each.relative_to(home): each.read_bytes() for each in home.rglob("*") if each.is_file()}


def bundles(manifest):
    return json.loads(manifest.read_text(encoding="utf-8"))["dsh"]["profile"]["bundles"]


def test_it_is_repeatable_and_removing_restores_every_byte(run, home, manifest):
    before = snapshot(home)
    assert "switched off" in run(typed="y\n").stdout
    installed = snapshot(home)
    assert bundles(manifest) == ["@deepseek-ai/dsh-base", "别的插件", "rabisite-bridge"]
    assert not any(each.is_symlink() for each in home.rglob("*"))
    assert "restart" not in run().stdout
    assert snapshot(home) == installed
    assert f"{REFERENCE} is switched on again" in run("--remove").stdout
    assert sorted(bundles(manifest)) == sorted(OWN["dsh"]["profile"]["bundles"])
    assert json.loads(manifest.read_bytes())["dependencies"] == OWN["dependencies"]
    assert snapshot(home) | {manifest.relative_to(home): b""} == before | {manifest.relative_to(home): b""}
    assert "There is no bridge" in run("--remove").stdout


@pytest.mark.parametrize("typed", ["n\n", ""], ids=["declined", "nobody there"])
def test_a_reference_plugin_stays_on_without_a_yes(run, data, manifest, typed):
    result = run(typed=typed)
    assert (result.returncode, "--disable-reference" in result.stdout, REFERENCE in bundles(manifest)) == (
        0,
        True,
        True,
    )
    assert f"{REFERENCE} is on as well" in call_command(data, "doctor").stdout
    run("--disable-reference")
    assert REFERENCE not in bundles(manifest)


def test_the_token_is_in_one_private_file_and_nowhere_else(run, data, home):
    printed = run().stdout
    record = home / "rabisite-bridge.json"
    token = json.loads(record.read_bytes())["token"]
    holders = [each for folder in (home, data) for each in snapshot(folder).values() if token.encode() in each]
    assert (len(holders), token in printed) == (1, False)
    assert os.name == "nt" or record.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b'{"dsh": ', "not valid JSON"), ("{}".encode("utf-16"), "not valid JSON"), (b"[]", "no DSH profile")],
)
@pytest.mark.parametrize("flags", [[], ["--remove"]])
def test_a_broken_profile_is_named_and_left_alone(run, home, manifest, content, cause, flags):
    manifest.write_bytes(content)
    before, result = snapshot(home), run(*flags)
    assert (result.returncode, cause in result.stderr, str(manifest) in result.stderr) == (1, True, True)
    assert "Traceback" not in result.stderr
    assert snapshot(home) == before


def test_a_profile_saved_on_windows_keeps_its_line_breaks(run, manifest):
    manifest.write_bytes(b"\xef\xbb\xbf" + manifest.read_bytes().replace(b"\n", b"\r\n"))
    run()
    assert "rabisite-bridge" in bundles(manifest)
    assert manifest.read_bytes().count(b"\n") == manifest.read_bytes().count(b"\r\n")


def test_a_home_that_is_a_file_is_one_message(run, home):
    home.touch()
    result = run()
    assert (result.returncode, result.stderr.count("\n"), "Cannot change" in result.stderr) == (1, 1, True)


def test_doctor_names_what_is_wrong_with_an_install_and_installing_again_mends_it(run, data, home):
    assert "No agent is connected yet" in call_command(data, "doctor").stdout
    run()
    (home / "rabisite-bridge.json").write_text("{broken", encoding="utf-8")
    broken = call_command(data, "doctor")
    assert (broken.returncode, "token is not this site's" in broken.stdout) == (1, True)
    run()
    mended = call_command(data, "doctor")
    assert (mended.returncode, "installed, but not connected" in mended.stdout) == (0, True)
