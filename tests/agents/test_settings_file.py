"""However a file spells its settings, adding and removing our entry changes nothing else."""

import json
import os
import shutil
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rabisite.agents.shared.settings_file import SettingsFile
from rabisite.runtime import own_program
from rabisite.runtime.datadir import StartError

OURS = {"command": "C:\\my 目录\\rabisite.exe", "args": ["mcp"]}
TOP = ['model = "m"  # the best', "tui.theme = 'dark'", 'note = """\n[mcp_servers.rabisite]\n"""', "limit = 1_000"]
TABLES = ["[profiles.fast]\nmodel = 'f'", "[[hooks]]\nat = 1979-05-27", "# The end"]
# Each is the lines before the first table, and the tables.
SERVERS = [
    ([], []),
    (['mcp_servers.docs.command = "x"'], []),
    (['mcp_servers.docs.command = "x"', 'mcp_servers."a b".env.KEY = "k"'], []),
    (['mcp_servers.docs = { command = "x" }'], []),
    (['mcp_servers = { docs = { command = "x" } }'], []),
    (['mcp_servers = { docs.command = "x" }'], []),
    (["mcp_servers = {}"], []),
    (['mcp_servers.rabisite.command = "old"', 'mcp_servers.docs.command = "x"'], []),
    ([], ["[mcp_servers]"]),
    ([], ['[mcp_servers]\ndocs.command = "x"\nother = { command = "y" }']),
    ([], ['[ "mcp_servers" . docs ]\ncommand = "x"', '[mcp_servers.other]\ncommand = "y"']),
    ([], ['[mcp_servers.rabisite]\ncommand = "old"', '[mcp_servers.rabisite.env]\nA = "b"', "[mcp_servers.docs]"]),
]
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)
SAVED_AS = st.tuples(st.sampled_from(["utf-8", "utf-8-sig"]), st.sampled_from(["\n", "\r\n"]))


@st.composite
def toml_texts(draw):
    lines, tables = draw(st.sampled_from(SERVERS))
    lines = draw(st.permutations(lines + draw(st.lists(st.sampled_from(TOP), unique=True))))
    tables = draw(st.permutations(tables + draw(st.lists(st.sampled_from(TABLES), unique=True))))
    return "\n".join([*lines, *tables]) + draw(st.sampled_from(["", "\n", "\n\n"]))


def check_adding_and_removing(file, name, loads):
    def read():
        root = loads(file.read_text(encoding="utf-8-sig"))
        ours = root.setdefault(name, {}).pop("rabisite", None)
        return root, ours

    theirs, earlier = read()
    settings = SettingsFile(file, name)
    settings.table.setdefault("rabisite", {}).update(OURS)
    file.write_bytes(settings.content())
    assert read() == (theirs, (earlier or {}) | OURS)
    settings = SettingsFile(file, name)
    del settings.table["rabisite"]
    file.write_bytes(settings.content())
    assert read() == (theirs, None)


@given(toml_texts(), SAVED_AS)
def test_toml_in_any_spelling(tmp_path, text, saved_as):
    file = tmp_path / "config.toml"
    file.write_text(text, encoding=saved_as[0], newline=saved_as[1])
    check_adding_and_removing(file, "mcp_servers", tomllib.loads)


@given(st.dictionaries(st.text(max_size=5), JSON_VALUES), st.sampled_from([None, 2, "\t"]), st.booleans(), SAVED_AS)
def test_json_in_any_spelling(tmp_path, values, indent, is_ascii, saved_as):
    file, text = tmp_path / "settings.json", json.dumps(values, indent=indent, ensure_ascii=is_ascii)
    file.write_text(text, encoding=saved_as[0], newline=saved_as[1])
    check_adding_and_removing(file, "mcpServers", json.loads)


def test_a_file_that_would_not_come_back_the_same_is_refused(tmp_path):
    file = tmp_path / "settings.json"
    file.write_text('{"limit": 1e999}', encoding="utf-8")
    settings = SettingsFile(file, "mcpServers")
    settings.table["rabisite"] = OURS
    with pytest.raises(StartError, match="without touching your other settings"):
        settings.content()


@pytest.mark.skipif(os.name == "nt", reason="Its stand-in program is a shell script.")
@pytest.mark.parametrize("folder", ["plain", "Program Files (x86)", "O'Brien & 主目录", "$HOME `id`"])
def test_a_command_runs_in_each_shell_whatever_its_folder_is_called(tmp_path, folder):
    program = tmp_path / folder / "rabisite"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\nprintf "%s|" "$@"\n', encoding="utf-8")
    program.chmod(0o755)
    command = own_program.quoted(str(program), "hook", "--data-dir", str(program.parent))
    assert command.startswith("/")  # PowerShell would print a command that begins with a quote.
    for shell in filter(shutil.which, ("sh", "bash", "pwsh")):
        said = subprocess.run([shell, "-c", command], capture_output=True, encoding="utf-8")
        assert said.stdout.strip() == f"hook|--data-dir|{program.parent}|", said.stderr
