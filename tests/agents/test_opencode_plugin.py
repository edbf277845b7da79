"""The plugin in Node, on a stand-in for OpenCode's server."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support.paths import ROOT

MODEL = {"providerID": "scripted", "modelID": "other"}
COPIED = [
    {"info": {"role": "user", "agent": "build"}, "parts": []},
    {"info": {"role": "user", "agent": "plan", "model": MODEL}, "parts": []},
    {"info": {"role": "assistant", "agent": "compaction"}, "parts": []},
]
FORK = {
    "/session/s": {"id": "s", "directory": "/work"},
    "/session/s/message": COPIED,
    "/command": [{"name": "prune"}],
}

# A script prints what the site and OpenCode were sent.
PRELUDE = """
import { Api } from "./api.js";
import { Notes } from "./notes.js";
import { Sessions } from "./sessions.js";

const sent = [];
process.on("exit", () => console.log(JSON.stringify(sent)));

const stored = JSON.parse(process.argv[2]);
const get = async ({ url }) => ({ data: stored[url] });
const post = async ({ url, body }) => ({ response: { ok: sent.push(body ?? url) } });
const api = new Api({ _client: { get, post } });

let order;
const hook = {
  async run({ event, cwd }) {
    sent.push(cwd === "/work" ? event : `${event} in ${cwd}`);
    return {};
  },
  listen(_id, orders) {
    order = async (given) => sent.push(await orders.carryOut(given));
  },
};

const openTerminal = (folder = "/work") => new Sessions(api, hook, new Notes(), folder);
const typed = () => ({ message: { sessionID: "s" }, parts: [{ type: "text", text: "Go" }] });
const busy = { sessionID: "s", status: { type: "busy" } };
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


def test_a_reply_keeps_a_new_forks_agent_and_model_and_not_a_commands(sent_by):
    script = """
    await openTerminal().show("s");
    await order({ prompt: { command: { name: "prune" } } });
    stored["/session/s"].agent = "the command's";
    await order({ prompt: { text: "Go on" } });
    """
    _open, command, _taken, prompt, _taken = sent_by(script)
    assert command == {"command": "prune", "arguments": "", "agent": "plan", "model": "scripted/other"}
    assert prompt["agent"] == "plan"
    assert prompt["model"] == MODEL


def test_an_unknown_command_is_not_sent(sent_by):
    script = """
    await openTerminal().show("s");
    await order({ prompt: { text: "/undo", command: { name: "undo" } } });
    """
    assert sent_by(script) == ["Open", {"fault": "no_command"}]


def test_a_command_that_opencode_refuses_is_refused_with_its_reason(sent_by):
    script = """
    await openTerminal().show("s");
    api.http.post = async () => ({ response: {}, error: { data: { message: "No such agent" } } });
    await order({ prompt: { command: { name: "prune" } } });
    """
    assert sent_by(script) == ["Open", {"fault": "refused", "detail": "No such agent"}]


def test_only_an_urgent_prompt_enters_a_turn(sent_by):
    script = """
    await openTerminal().prompt(typed());
    await order({ prompt: { text: "Later" } });
    await order({ prompt: { text: "Now", isUrgent: true } });
    """
    _open, _prompt, later, now, _taken = sent_by(script)
    assert later == {"fault": "asleep"}
    assert now["parts"] == [{"type": "text", "text": "Now"}]


def test_a_prompt_that_stop_has_overtaken_is_stopped_but_not_the_next(sent_by):
    script = """
    const terminal = openTerminal();
    await terminal.prompt(typed());
    await order({ stop: true });
    await terminal.note("session.status", busy);
    await terminal.prompt(typed());
    await terminal.note("session.status", busy);
    """
    abort = "/session/s/abort"
    assert sent_by(script) == ["Open", "Prompt", abort, {}, abort]


def test_a_prompt_that_is_typed_during_a_turn_begins_no_other(sent_by):
    script = """
    const terminal = openTerminal();
    await terminal.prompt(typed());
    await terminal.note("session.status", busy);
    await terminal.prompt(typed());
    """
    assert sent_by(script) == ["Open", "Prompt"]


def test_a_session_that_has_moved_is_reported_from_its_new_folder(sent_by):
    script = """
    const [before, after] = [openTerminal(), openTerminal("/srv/grove")];
    await Promise.all([before.show("s"), after.show("s")]);
    stored["/session/s"] = { id: "s", directory: "/srv/grove" };
    await after.prompt(typed());
    after.close();
    """
    events = ["Open in /srv/grove", "Prompt in /srv/grove", "Close in /srv/grove"]
    assert sent_by(script) == ["Open", *events]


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


def test_a_long_wait_ends_the_turn_once_and_takes_no_reply(sent_by):
    script = """
    const terminal = openTerminal();
    const retry = (seconds) => ({ sessionID: "s", status: { type: "retry", next: Date.now() + seconds * 1000 } });
    const show = async (status) => {
      await terminal.note("session.status", status);
      const session = await terminal.above("s");
      await session.afterReports();
      sent.push(session.note.activity);
    };
    await terminal.prompt(typed());
    await show(retry(60));
    await show(retry(3600));
    await show(retry(3600));
    await order({ prompt: { text: "Go on" } });
    await show(busy);
    """
    assert sent_by(script) == ["Open", "Prompt", "busy", "Stop", "idle", "idle", {"fault": "asleep"}, "Prompt", "busy"]
