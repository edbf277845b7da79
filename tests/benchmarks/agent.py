"""What tools, plan context and hooks cost: `python -m tests.benchmarks.agent`."""

import json
import statistics
import subprocess
import sys
import threading
import time

from tests.benchmarks.bridge import turn_timer
from tests.benchmarks.measure import Report, filled, hosts, running
from tests.support.agent import unique
from tests.support.environment import environment
from tests.support.model import Call
from tests.support.reaching import AS_ADMIN
from tests.support.standin import StandIn

BUSY = 30
CONTEXT = """
import statistics, timeit
from rabisite.cli import startup
startup.set_up()
from rabisite.tools import context
assert "p7" in context.read(["s7"])["s7"]["plans"]["text"]
print(statistics.median(timeit.repeat(lambda: context.read(["s7"]), number=1, repeat=300)) * 1000)
"""


def tool_calls(report):
    """Both are timed inside the host: its registered tool, and the same checks and request made with its `fetch`."""
    with hosts() as pair:
        pair.dsh.add_test_plugin()
        pair.start(quick=False)
        its = pair.dsh.session("Timed")
        plan = f"{pair.agent.plans}/{pair.plan(its)}"
        for name, method in (("A read", "GET"), ("A write", "PATCH")):
            asked = {"origin": pair.site.origin, "path": plan, "method": method, "sessionId": its, "rounds": 150}
            asked["signIn"] = AS_ADMIN
            times = pair.dsh.http.post("/api/time-tool", json=asked).json()
            direct, bridged = (statistics.median(times[side][10:]) for side in ("direct", "bridged"))
            report.figure(f"{name} of a plan, checked and made directly", direct, "ms")
            report.figure(f"{name} of a plan, through the bridge", bridged, "ms")
            report.target(f"{name}: through the bridge against directly", bridged / direct, at_most=2)


def plan_context(report):
    times = {}
    for count in (200, 20_000):
        with filled(count) as rabi, running(rabi.origin) as site:
            env = environment(site.folder, manager_url=rabi.origin)
            runs = (subprocess.check_output([sys.executable, "-c", CONTEXT], env=env) for _ in range(3))
            times[count] = min(map(float, runs))
        report.figure(f"Working out a session's plan context, {count:,} plans", times[count], "ms")
    report.target("20,000 against 200 plans", times[20_000] / times[200], at_most=1.3)


def hooks(report):
    def ten_tools(asked):
        since_prompt = json.dumps(asked.body["messages"]).rpartition("Request ")[2]
        done = since_prompt.count('"role": "tool"')
        if "Request busy" in json.dumps(asked.body["messages"]):
            time.sleep(2)  # A real model's pace. At full speed thirty sessions would measure only the processor.
            return Call("glob", {"pattern": unique("*")}) if not over.is_set() else "Done."
        return Call("glob", {"pattern": unique("*")}) if done < 10 else "Done."

    over = threading.Event()
    with hosts() as pair, StandIn() as rabi:
        pair.start(quick=False, manager_url=rabi.origin)
        pair.model.script = ten_tools
        for busy in (0, BUSY):
            for _ in range(busy):
                pair.dsh.prompt(pair.dsh.session(), "Request busy")
            times = {"on": [], "off": []}
            with turn_timer(pair.dsh) as timed:
                for switch in ["on", "off", "off", "on"] * 3:
                    pair.site.set("hooks", agent_hooks_enabled=switch)
                    its = pair.dsh.session()
                    time.sleep(0.3)
                    times[switch].append(timed(its))
                    told = [each for each in rabi.seen("POST", "/context") if each.body["sessionId"] == its]
                    assert len(told) == (23 if switch == "on" else 0), len(told)
            on, off = (statistics.median(times[switch]) for switch in ("on", "off"))
            report.figure(f"A ten-tool turn without hooks, {busy} busy sessions", off, "ms")
            report.figure(f"What its 23 hooks add, {busy} busy sessions", on - off, "ms")
        over.set()


if __name__ == "__main__":
    report = Report()
    for measure in (tool_calls, plan_context, hooks):
        measure(report)
    sys.exit(report.missed)
