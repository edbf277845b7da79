"""An agent's side of the real `rabisite hook` and `rabisite mcp`."""

import contextlib
import io
import json
import subprocess
import sys
import tempfile
import uuid
from datetime import UTC, datetime
from unittest import mock

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp_types import Implementation

from rabisite.clients import hook, posting
from tests.support.environment import environment
from tests.support.served import ServedSite


def call_hook(site, content, agent=""):
    """What the hook prints, with its process and its socket left out."""

    def post(_origin, token, path, body, _seconds):
        answer = site.http.post(path, content=body, headers={"Authorization": f"Bearer {token}"})
        return answer.raise_for_status().headers, answer.content

    with (
        mock.patch.object(posting, "post", post),
        contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding="ascii")) as printed,
    ):
        hook._pass_on(str(site.folder), agent, content)
    return json.loads(printed.buffer.getvalue() or "{}")


def run_hook(folder, content, *flags, entry="", **variables):
    command = [sys.executable, "-m", "rabisite", "hook", *flags]
    env = environment(folder) | {"CLAUDE_CODE_ENTRYPOINT": entry} | variables
    done = subprocess.run(command, input=content, env=env, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout.decode("ascii") or "{}")


class Hooked:
    """A session of Claude Code's, as far as its hooks and its transcript go."""

    def __init__(self, site, folder, cwd):
        self.site, self.id, self.cwd = site, str(uuid.uuid4()), str(cwd)
        self.transcript = folder / f"{self.id}.jsonl"
        self.started = []

    def payload(self, event, **more):
        fixed = {"session_id": self.id, "transcript_path": str(self.transcript), "cwd": self.cwd}
        return fixed | {"hook_event_name": event} | more

    def hook(self, event, *, agent="", **more):
        """The text that the model is given. A site that listens on a port gets the real command."""
        content = json.dumps(self.payload(event, **more)).encode()
        if isinstance(self.site, ServedSite):
            output = run_hook(self.site.folder, content, *["--agent", agent] * bool(agent))
        else:
            output = call_hook(self.site, content, agent)
        return output.get("reason") or output.get("hookSpecificOutput", {}).get("additionalContext", "")

    def start(self, event, *flags, entry="cli", **more):
        """A hook that may wait. The caller ends it."""
        command = [sys.executable, "-m", "rabisite", "hook", "--agent", "claude", *flags]
        env = environment(self.site.folder) | {"CLAUDE_CODE_ENTRYPOINT": entry}
        with tempfile.TemporaryFile() as given:
            given.write(json.dumps(self.payload(event, **more)).encode())
            given.seek(0)
            pipes = {"stdin": given, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            self.started.append(subprocess.Popen(command, env=env, encoding="utf-8", **pipes))
        return self.started[-1]

    def close(self):
        for each in self.started:
            each.kill()
            each.communicate()

    def row(self, **query):
        """Its row on the owner's home page, and its pane."""
        page = self.site.page("/", as_owner=True, repository=self.cwd, sessionId=self.id, ended=20, **query)
        return page.only(f"[data-key='session:{self.id}'], #pane")

    def write(self, role, content, **more):
        with self.transcript.open("a", encoding="utf-8") as file:
            print(json.dumps({"type": role, "message": {"role": role, "content": content}} | more), file=file)

    @contextlib.contextmanager
    def turn(self, prompt="Go on."):
        self.hook("UserPromptSubmit", prompt=prompt)
        yield
        self.hook("Stop")

    def spend(self, output=1000, model="claude-sonnet-4-5"):
        """A reply of the model. A thousand of this one's tokens cost $0.015."""
        message = {"id": uuid.uuid4().hex, "model": model, "content": "Done.", "usage": {"output_tokens": output}}
        self.write("assistant", "", message=message, timestamp=datetime.now(UTC).isoformat())


class Tools:
    """The SDK's own client, for tests that are not async."""

    def __init__(self, portal, client):
        self.portal, self.client, self.session_id = portal, client, None

    def start(self, name, **arguments):
        named = {"session_id": self.session_id} if self.session_id else {}
        return self.portal.start_task_soon(self.client.call_tool, name, named | arguments)

    def __call__(self, name, **arguments):
        """The result, or the message that refuses the call."""
        return read(self.start(name, **arguments))


def read(started):
    result = started.result(90)
    return result.content[0].text if result.is_error else json.loads(result.content[0].text)


@contextlib.contextmanager
def mcp_client(folder, cwd):
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "rabisite", "mcp"], env=environment(folder), cwd=cwd
    )
    client = Client(server, client_info=Implementation(name="Some editor", version="1"))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client) as opened:
        yield Tools(portal, opened)
