from tests.support.agent import Agent
from tests.support.bridge import install
from tests.support.dsh import Dsh
from tests.support.model import Model
from tests.support.served import ServedSite
from tests.support.site import QUICK


class Pair:
    """rabisite and DSH, joined by the real `install-bridge`."""

    def __init__(self, folder):
        self.data, self.model = folder / "data", Model()
        self.dsh, self.site, self.agent = Dsh(folder / "my DSH 目录", self.model), None, None

    def install(self, *flags):
        install(self.data, self.dsh.home, *flags)

    def start_site(self, *, quick=True, **variables):
        port = ["--port", self.site.origin.rpartition(":")[2]] if self.site else []
        if self.agent:
            self.agent.http.close()
        self.site = ServedSite(self.data, *port, **(QUICK if quick else {}) | variables)
        self.agent = Agent(self.site.origin, self.agent.persona if self.agent else None)
        return self.site

    def start(self, **variables):
        self.start_site(**variables)
        self.install()
        self.dsh.start().wait_for("connected")
        return self

    def unbound_session(self, title):
        """Without the default persona that the built-in Manager gives it, whose plans these tests do not use."""
        its = self.dsh.session(title)
        self.agent.http.delete(f"/api/codex-hook/sessions/{its}").raise_for_status()
        return its

    def plan(self, session_id, **fields):
        binding = {"agentType": "dsh", "sessionId": session_id, "workspace": str(self.dsh.workspace)}
        return self.agent.create(taskBinding=binding, **fields)

    def threads(self, **body):
        return self.site.http.post("/api/agent/threads", json=body).json()

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.model.stop()
        self.dsh.stop()
        if self.site:
            self.agent.http.close()
            self.site.stop()

    def assert_quiet(self):
        assert not self.site or self.site.errors() == ""
        assert "rabisite-bridge" not in self.dsh.log()
