"""A site that moves sessions on by rule, and what its host has been sent."""

import time

from tests.support import databases
from tests.support.agent import unique
from tests.support.bridge import Bridge
from tests.support.rules import Rules
from tests.support.waiting import quiet, until


class World:
    """A site with rules, the stand-in Manager, and a stand-in host whose turns end when the test says so."""

    def __init__(self, site, rabi, host: Bridge):
        self.site, self.rabi, self.rules = site, rabi, Rules(site, rabi.workspace)
        self.running = "执行中" if rabi.version == "newer" else "进行中"
        self.sessions, self.endings = {}, {}
        self.attach(host)

    def attach(self, host):
        self.host = host
        host.answers |= {"prompt": self._take, "trace": self._trace}

    def reconnect(self, bridge, **options):
        """The host comes back. It greets only once it has these answers, or it would forget an early prompt."""
        self.attach(bridge(*self.host.sessions.values(), site=self.site, greet=False, **options))
        self.host.greet()

    def plan(self, plan_id, session=None, **fields):
        """A plan on an idle session of its own."""
        its = self.sessions[plan_id] = session or unique("s")
        self.host.change(its, cwd=self.rabi.workspace)
        binding = {"agentType": "dsh", "sessionId": its, "workspace": self.rabi.workspace}
        self.rabi.put(plan_id, **{"taskBinding": binding} | fields)
        until(lambda: plan_id in self.rules.check())

    def sent(self, plan_id=None):
        return [
            each for each in self.host.asked("prompt") if plan_id is None or each["sessionId"] == self.sessions[plan_id]
        ]

    def settled(self):
        """How many prompts there are once nothing happens any more."""
        return quiet(lambda: len(self.sent()), 0.7)

    def finish(self, plan_id, ending="completed", **changes):
        if changes:
            self.rabi.change(plan_id, **changes)
        prompt_id = self.sent(plan_id)[-1]["promptId"]
        with self.host.lock:
            self.endings[prompt_id] = ending
            self.host.change(self.sessions[plan_id], running=False, ending={"kind": ending, "at": time.time() * 1000})
        until(lambda: self.sql("SELECT NOT is_open FROM plans_receipt WHERE receipt_id = ?", prompt_id) == [(1,)])

    def wait_out(self, minutes=2):
        """As if that long had passed since every send."""
        databases.set_back(self.site.folder, "plans_receipt", "counted_at", minutes * 60)
        databases.set_back(self.site.folder, "plans_stall", "resumed_at", minutes * 60)

    def sql(self, statement, *values):
        return databases.sql(self.site.folder, statement, *values)

    def _take(self, asked):
        with self.host.lock:
            if not self.endings.setdefault(asked["promptId"], ""):  # The test may have finished it already.
                self.host.change(asked["sessionId"], running=True)
        return True

    def _trace(self, asked):
        ending = self.endings.get(asked["promptId"])
        if ending is None:
            return {"place": "absent"}
        return {"place": "model" if ending else "conversation", "ending": ending}
