"""The real Claude Code and Codex, from their makers' packages, on a scripted model and with nothing else in reach."""

import contextlib
import importlib.util
import itertools
import json
import os
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import psutil

from tests.support.model import Call
from tests.support.paths import ROOT
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.wire_server import Response, WireServer

_SHOW_THE_RESULT = """for (const part of result?.content ?? [result]) {
  if (part?.type === "image") image(part);
  else text(part?.text ?? part);
}"""


class OwnTool(Call):
    """A call of one of the agent's own tools. A plain `Call` is of one of rabisite's."""


def _events(events):
    body = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
    return Response(body.encode(), headers={"Content-Type": "text/event-stream", "request-id": uuid.uuid4().hex})


class Client:
    package = program = ""

    def __init__(self, home):
        self.executable = Path(importlib.util.find_spec(self.package).origin).parent / self.program
        self.home, self.workspace = home, home / "orchard"
        self.workspace.mkdir(parents=True)
        self.requests, self.answers, self._numbers = [], [], itertools.count(1)
        # It sees each request for the model first. It may answer by itself, or add headers to `answer()`.
        self.gate = lambda request, answer: answer()
        self._server, self._terminals = WireServer(self._respond), []
        # Whatever else it would call goes to this server too, as to a proxy that refuses.
        self.env = {"HTTPS_PROXY": self._server.origin, "HTTP_PROXY": self._server.origin, "NO_PROXY": "127.0.0.1"}
        self.env |= {"HOME": str(home), "PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT)}

    def connect(self, data):
        """Run `install-agent` in this agent's home, for the site with this data folder."""
        command = [sys.executable, "-m", "rabisite", "install-agent", self.name, "--data-dir", data]
        subprocess.run(command, env=self.env, check=True, capture_output=True)

    def stop(self):
        for terminal in self._terminals:
            terminal.close()
        # Codex leaves a server behind, and a hook may still be waiting.
        for process in psutil.process_iter(["environ"]):
            if (process.info["environ"] or {}).get("HOME") == str(self.home):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        self._server.stop()
        shutil.rmtree(self.home / ".codex" / "packages", ignore_errors=True)  # Its server's copy of itself is 400 MB.

    def open(self, *flags):
        """A terminal with the agent in it, ready for a prompt."""
        terminal = self._start([self.executable, *self._terminal_flags(), *flags])
        terminal.wait_for(self.ready)
        return terminal

    def _start(self, command):
        self._terminals.append(Terminal(command, self.workspace, self.env))
        return self._terminals[-1]

    def play(self, *answers):
        self.answers = list(answers)

    def run(self, prompt, *answers, resume=None):
        """One headless turn, in which the model gives these answers and then "Done.". One may be a function."""
        self.answers = list(answers)
        command = [self.executable, *self._arguments(resume), prompt]
        options = {"cwd": self.workspace, "env": self.env, "stdin": subprocess.DEVNULL, "timeout": 120}
        done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
        assert done.returncode == 0, done
        return done

    @property
    def context(self):
        """All that the model was last shown."""
        return json.dumps(self.requests[-1], ensure_ascii=False)

    def _respond(self, request):
        if not (request.path.endswith(("/messages", "/responses")) and request.body):
            return Response({}, 404)
        return self.gate(request, lambda: self._answer(request))

    def _answer(self, request):
        if not self._is_of_a_turn(request.body):
            return _events(self._stream("A title"))
        self.requests.append(request.body)
        answer = self.answers.pop(0) if self.answers else "Done."
        answer = answer() if callable(answer) else answer
        return answer if isinstance(answer, Response) else _events(self._stream(answer))

    def _is_of_a_turn(self, body):
        return bool(body.get("tools"))


class Claude(Client):
    name, package, program = "claude", "claude_agent_sdk", "_bundled/claude"
    model = "m"  # No price list has it.
    ready = "for shortcuts"
    # What the API's safety check says of each call in auto mode. None is a gateway that drops the check.
    verdict = None

    def __init__(self, home):
        super().__init__(home)
        self.env |= {"ANTHROPIC_BASE_URL": self._server.origin, "ANTHROPIC_API_KEY": "scripted"}
        self.env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "30000"}
        seen = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["scripted"]}}
        seen["projects"] = {str(self.workspace): {"hasTrustDialogAccepted": True}}
        (home / ".claude.json").write_text(json.dumps(seen), encoding="utf-8")

    def _terminal_flags(self):
        return ["--permission-mode", "default"]

    def _arguments(self, resume):
        return ["--allowedTools=mcp__rabisite", *["--resume", resume] * bool(resume), "-p"]

    def _stream(self, answer):
        number = next(self._numbers)
        usage = {"input_tokens": 100, "cache_read_input_tokens": 2000, "cache_creation_input_tokens": 300}
        usage["cache_creation"] = {"ephemeral_5m_input_tokens": 200, "ephemeral_1h_input_tokens": 100}
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}, "end_turn"
        if isinstance(answer, Call):
            name = answer.name if isinstance(answer, OwnTool) else f"mcp__rabisite__{answer.name}"
            block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
            delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}, "tool_use"
        message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": self.model, "content": []}
        end = {"stop_reason": reason}
        if self.verdict:
            judged = {f"toolu_{number}": {"type": "evaluated", "outcome": self.verdict}}
            status = {"type": "available", "tool_uses": judged}
            end["safeguard_results"] = [{"type": "dangerous_tool_use", "status": status}]
        return [
            {"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": end, "usage": {"output_tokens": 40}},
            {"type": "message_stop"},
        ]


class Codex(Client):
    """On its default model, which calls most tools from a script that it gives to the tool `exec`."""

    name, package, program = "codex", "codex_cli_bin", "bin/codex"
    ready = "for shortcuts"
    # The tools that the model calls without a script, and their namespaces.
    direct_tools = {
        "request_user_input": "functions",
        "request_user_input_async": "functions",
        "wait": "functions",
        "spawn_agent": "collaboration",
        "wait_agent": "collaboration",
    }

    def __init__(self, home):
        super().__init__(home)
        (home / ".codex").mkdir()
        settings = f"""model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
mcp_optional_startup_grace_ms = 30000
# The sandbox puts an empty .git into each folder that it may write, which other tests would take for a repository.
sandbox_workspace_write.exclude_slash_tmp = true
model_providers.scripted = {{ name = "scripted", base_url = "{self._server.origin}/v1", wire_api = "responses" }}
projects.{json.dumps(str(self.workspace))}.trust_level = "trusted"
"""
        (home / ".codex" / "config.toml").write_text(settings, encoding="utf-8")

    def configure(self, line):
        """Add a setting, as a user would."""
        file = self.home / ".codex" / "config.toml"
        file.write_text(line + "\n" + file.read_text(encoding="utf-8"), encoding="utf-8")

    def open(self, *flags, is_shared=False):
        """Plain `codex` starts a server that its terminals share. With a flag that sets anything, it does not."""
        if not is_shared:
            return super().open(*flags)
        terminal = self._start([self.executable, "--no-alt-screen", *flags])
        terminal.wait_for("Trust all and continue")
        until(lambda: terminal.press("Down") or "› 2. Trust all" in terminal.screen)
        terminal.press("Enter")
        terminal.wait_for(self.ready)
        return terminal

    def _terminal_flags(self):
        return ["--dangerously-bypass-hook-trust", "--ask-for-approval", "on-request"]

    def _arguments(self, resume):
        # A person trusts the hooks once, in /hooks.
        return ["exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", *["resume", resume] * bool(resume)]

    def _is_of_a_turn(self, body):
        """It offers tools even when it asks for a title."""
        about = json.loads(body["client_metadata"]["x-codex-turn-metadata"])
        return about.get("thread_source") != "thread_title"

    def _stream(self, answer):
        number = next(self._numbers)
        item = self._item(answer, f"call_{number}") | {"id": f"item_{number}"}
        usage = {"input_tokens": 2100, "output_tokens": 40, "total_tokens": 2140}
        usage |= {"input_tokens_details": {"cached_tokens": 2000}, "output_tokens_details": {"reasoning_tokens": 10}}
        events = [{"type": "response.created", "response": {"id": f"resp_{number}"}}]
        if isinstance(answer, str):
            events.append({"type": "response.output_item.added", "item": item | {"content": []}})
            events += [{"type": "response.output_text.delta", "delta": each} for each in answer.splitlines(True)]
        return [
            *events,
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
        ]

    def _item(self, answer, call_id):
        if not isinstance(answer, Call):
            return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer}]}
        name, arguments = answer.name, json.dumps(answer.arguments)
        if not isinstance(answer, OwnTool):
            name = f"mcp__rabisite__{name}"
        if namespace := self.direct_tools.get(name):
            call = {"type": "function_call", "name": name, "namespace": namespace, "arguments": arguments}
        elif name == "exec":
            call = {"type": "custom_tool_call", "name": "exec", "input": answer.arguments}
        else:
            script = f"const result = await tools.{name}({arguments});\n{_SHOW_THE_RESULT}"
            call = {"type": "custom_tool_call", "name": "exec", "input": script}
        return call | {"call_id": call_id}
