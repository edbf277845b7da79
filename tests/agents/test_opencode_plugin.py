"""The plugin in Node, and the client of a run, each on a stand-in for OpenCode's server."""

import asyncio
import json
import os
import shutil
import subprocess
from unittest import mock

import pytest

from rabisite.agents.opencode.client import OpenCodeClient
from rabisite.agents.opencode.server import Server
from rabisite.sessions.local.session import LocalSession
from tests.support.paths import ROOT

MODEL = {"providerID": "scripted", "modelID": "other"}
COPIED = [
    {"info": {"role": "user", "agent": "build"}, "parts": []},
    {"info": {"role": "user", "agent": "plan", "model": MODEL}, "parts": []},
    {"info": {"role": "assistant", "agent": "compaction"}, "parts": []},
]
FORK = {"/session/s": {"id": "s", "directory": "/work"}, "/session/s/message": COPIED}

# A script prints what the site and OpenCode were sent.
PRELUDE = """
import { Api } from "./api.js";
import { Notes } from "./notes.js";
import { Sessions } from "./sessions.js";

const sent = [];
process.on("exit", () => console.log(JSON.stringify(sent)));

const stored = JSON.parse(process.argv[2]);
const get = async ({ url }) => ({ data: stored[url] });
const post = async ({ body }) => ({ response: { ok: sent.push(body) } });
const api = new Api({ _client: { get, post } });

async function run({ event }) {
  if (!event) return new Promise(() => {}); // The hook that waits for a message.
  sent.push(event);
  return { output: {} };
}

const openTerminal = () => new Sessions(api, { run }, new Notes(), "/work");
"""


@pytest.fixture
def sent_by(tmp_path):
    if not shutil.which("node"):
        pytest.skip("Node is not installed.")
    folder = shutil.copytree(ROOT / "rabisite/agents/opencode/plugin", tmp_path / "plugin")
    (folder / "package.json").write_text('{"type": "module"}', encoding="utf-8")
    env = os.environ | {"XDG_DATA_HOME": str(tmp_path), "OPENCODE_DB": ""}

    def run(script):
        (folder / "script.js").write_text(PRELUDE + script, encoding="utf-8")
        command = ["node", folder / "script.js", json.dumps(FORK)]
        done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8", timeout=60)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_a_reply_to_a_new_fork_keeps_the_agent_and_the_model(sent_by):
    [prompt] = sent_by('await api.prompt("s", "Go on");')
    assert prompt["agent"] == "plan"
    assert prompt["model"] == MODEL


def test_a_run_of_a_new_fork_keeps_the_agent_and_the_model(monkeypatch):
    post = mock.AsyncMock()
    monkeypatch.setattr(Server, "get", mock.AsyncMock(side_effect=lambda path, **_query: FORK[path]))
    monkeypatch.setattr(Server, "post", post)
    monkeypatch.setattr(OpenCodeClient, "_tools", lambda _client: {})

    async def resume():
        client = OpenCodeClient(LocalSession("s"), mock.AsyncMock())
        await client.open_session()
        await client.prompt("Go on")

    asyncio.run(resume())
    _path, prompt = post.call_args.args
    assert prompt["agent"] == "plan"
    assert prompt["model"] == MODEL


def test_the_plan_context_is_fetched_again_after_undo(sent_by):
    script = """
    const terminal = openTerminal();
    await terminal.show("s");
    await terminal.note("session.updated", { sessionID: "s", info: {} });
    await terminal.note("session.updated", { sessionID: "s", info: { revert: { messageID: "m" } } });
    """
    assert sent_by(script) == ["Open", "Open"]


def test_a_session_ends_only_with_the_last_terminal_that_has_it(sent_by):
    script = """
    const terminals = [openTerminal(), openTerminal()];
    for (const each of terminals) await each.show("s");
    for (const each of terminals) each.close();
    """
    assert sent_by(script) == ["Open", "Open", "Close"]
