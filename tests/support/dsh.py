"""The real DeepSeek Harness, on loopback, with telemetry off and a scripted model."""

import json
import os
import re
import signal
import subprocess
import uuid

import httpx

from tests.support.paths import ROOT
from tests.support.waiting import until

REPAIR = ROOT / "rabisite" / "agents" / "dsh" / "bridge" / "repair-0.2.1rc2.yml"
# The first needs a download. The others would add to what is sent to DeepSeek.
OFF = ("office-to-pdf", "session-log-deepseek", "plugin-package-inventory-deepseek")


class Dsh:
    def __init__(self, home, model):
        self.home, self.model, self.port, self.profile = home, model, 0, "web"
        self.workspace = home.parent / "orchard"
        self.workspace.mkdir(parents=True, exist_ok=True)
        provider = {"api": "openai-completions", "baseURL": f"{model.origin}/v1", "apiKeyEnv": "SCRIPTED_KEY"}
        provider["models"] = [{"id": "m1", "contextWindow": 200_000, "maxTokens": 4096, "input": ["text", "image"]}]
        patch = [{"id": name, "disabled": True} for name in OFF]
        patch.append({"id": "llm-pi-ai", "config": {"providers": {"scripted": provider}}})
        patch.append({"id": "agent-default-model", "config": {"provider": "scripted", "model": "m1"}})
        self._patch, self._log = home.parent / f"{uuid.uuid4()}.yml", home.parent / f"{uuid.uuid4()}.log"
        self.rows, self.process, self.http = patch, None, None

    def add_test_plugin(self):
        self.rows.append({"insert": [{"id": "tests", "name": (ROOT / "tests" / "support" / "plugin.mjs").as_uri()}]})
        return self

    def start(self, **variables):
        from deepseek_harness_runtime import bundled_runtime_path

        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        env = {"HOME": str(self.home.parent), "DSH_HOME": str(self.home), "DSH_TELEMETRY_DISABLED": "1"}
        env |= kept | {"SCRIPTED_KEY": "x", "PYTHONPATH": str(ROOT)} | variables
        self._patch.write_text(json.dumps(self.rows), encoding="utf-8")
        command = [bundled_runtime_path(), "--profile", self.profile, "--patch", REPAIR, "--patch", self._patch]
        with self._log.open("wb") as log:
            flags = ["--no-open", "--port", str(self.port)]
            self.process = subprocess.Popen([*command, *flags], env=env, cwd=self.workspace, stdout=log, stderr=log)
        until(lambda: "?token=" in self.log() or self.process.poll() is not None, 90)
        assert self.process.poll() is None, self.log()
        self.link = re.search(r"http\S+\?token=[\w-]+", self.log())[0]
        self.origin = self.link.partition("/?")[0]
        self.port = int(self.origin.rpartition(":")[2])
        # Node closes a connection that has been idle for 5 s, which is just when httpx would last use it again.
        limits = httpx.Limits(max_connections=100, max_keepalive_connections=20, keepalive_expiry=2)
        self.http = httpx.Client(base_url=self.origin, timeout=120, limits=limits)
        assert self.http.get(self.link).status_code == 303
        self.workspace_id = self.call("workspace/create", path=str(self.workspace))["workspace"]["workspaceId"]
        return self

    def stop(self, *, kill=False):
        if self.process:
            self.process.kill() if kill else self.process.terminate()
            self.process.wait(30)
        if self.http:
            self.http.close()

    def interrupt(self):
        """Stop it as Ctrl+C does."""
        self.process.send_signal(signal.SIGINT)
        self.process.wait(30)
        self.http.close()

    def log(self):
        return self._log.read_text(encoding="utf-8")

    def rpc(self, method, **arguments):
        body = {"type": "client-request", "rpcId": "1", "method": method, "payload": {"args": arguments}}
        result = self.http.post(f"/api/{method}", json=body).json()["result"]
        assert result["ok"], result
        return result.get("value")

    def call(self, method, /, **request):
        return self.rpc(method, request=request)

    def session(self, title="", **request):
        """A new session. With a title it has had one turn, as every session in the host's list has."""
        session_id = self.call("session/create", workspaceId=self.workspace_id, **request)["sessionId"]
        if title:
            self.call("session/rename", sessionId=session_id, title=title)
            self.turn(session_id, "Hello.")
        return session_id

    def prompt(self, session_id, text, *more):
        content = [{"type": "text", "text": text}, *more]
        self.call("session/prompt", requestId=str(uuid.uuid4()), sessionId=session_id, mode="queue", content=content)

    def turn(self, session_id, text, *more):
        """Prompt, wait for the turn to end, and return how it did."""
        before = len(self.events(session_id, "turn/end"))
        self.prompt(session_id, text, *more)
        return until(lambda: self.events(session_id, "turn/end")[before:], 60)[0]["reason"]["kind"]

    def events(self, session_id, kind):
        last = self.call("session/projections", sessionId=session_id)["asOfSeq"]
        address = {"kind": "session", "sessionId": session_id}
        page = self.call("session/page", address=address, throughSeq=last, maxMessages=1000)
        return [each["event"]["data"] for each in page["records"] if each["event"]["type"] == kind]

    def set_language(self, language):
        [section] = [each for each in self.rpc("settings/describe")["namespaces"] if each["ns"] == "locale"]
        self.rpc("settings/update", ns="locale", patch={"preference": language}, expectedRevision=section["revision"])

    def board(self, name):
        """What the bridge holds for the host's pages."""
        changes = self.http.post("/api/rabisite/boards", json={}).json()["changes"]
        return dict(dict(changes).get(f"page.{name}", []))

    @property
    def link_state(self):
        return self.board("link")["link"]["state"]

    def wait_for(self, state="connected"):
        until(lambda: self.link_state == state, 40)
        return self
