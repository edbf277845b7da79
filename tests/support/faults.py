"""The fault run: changes, dropped replies, 5xx, two racing processes and `kill -9`, counted at the receiver."""

import random
import re
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field

from tests.support import databases, shapes
from tests.support.environment import environment
from tests.support.rules import Rules
from tests.support.served import ServedSite
from tests.support.standin import StandIn, failure
from tests.support.waiting import until
from tests.support.wire_server import HANG_UP

SETTINGS = {"request_timeout_ms": 2000, "poll_interval_ms": 200, "event_delay_ms": 10, "advance_max_turns": 100}
FAULT_RATE = 0.06


@dataclass
class Outcome:
    changes: int = 0
    received: Counter = field(default_factory=Counter)  # by (plan, step); nothing here removes a duplicate
    ids: set = field(default_factory=set)
    faults: int = 0
    kills: int = 0
    uncertain: int = 0
    logged: str = ""

    @property
    def duplicates(self):
        return sum(self.received.values()) - len(self.received)

    @property
    def unsent(self):
        return self.changes - len(self.received)


class FaultRun:
    def __init__(self, folder, plans, rounds, *, seconds_a_kill, seed=1, without_constraints=False):
        self.folder, self.plans, self.rounds, self.seconds_a_kill = folder, plans, rounds, seconds_a_kill
        self.random, self.outcome, self.without_constraints = random.Random(seed), Outcome(), without_constraints

    def run(self):
        with StandIn() as self.rabi, (self.folder.parent / "racers.log").open("w+", encoding="utf-8") as self.log:
            self._set_up()
            self.racers = [self._racer() for _ in range(2)]
            try:
                for number in range(self.rounds):
                    if not self.outcome.duplicates:
                        self._round(number)
            finally:
                for racer in self.racers:
                    racer.kill()
                    racer.wait()
            self.log.seek(0)
            self.outcome.logged = self.log.read()
        return self.outcome

    def _set_up(self):
        self.rabi.threads = {f"s{number}": {} for number in range(self.plans)}
        for number in range(self.plans):
            self.rabi.put(f"p{number}", f"s{number}", role="paused")
        site = ServedSite(self.folder, "--manager-url", self.rabi.origin)
        Rules(site).save({"执行中": {"action": "inspect"}}, enabled=True, dailyBudget=100_000)
        site.stop()
        self._sql("UPDATE plans_rule SET cooldown_minutes = 0")  # Less than a form takes, or it would hide duplicates.
        if self.without_constraints:
            _drop_constraints(self.folder)
        self.rabi.thread_fault = self._receive

    def _round(self, number):
        """Every plan moves to a new step. The next round begins when the senders have had their say on all."""
        step = f"step-{number}"
        for plan in range(self.plans):
            steps = [*shapes.steps()[:1], {"id": step, "title": step}]
            self.rabi.change(f"p{plan}", announce=False, role="execution", steps=steps, currentStepId=step)
        self.outcome.changes += self.plans
        killed_at = time.monotonic()

        def is_over():
            nonlocal killed_at
            time.sleep(0.1)
            if self.random.random() < (time.monotonic() - killed_at) / self.seconds_a_kill:
                self._kill()
            killed_at = time.monotonic()
            self._settle_as_a_person()
            self.rabi.requests.clear()
            if self.outcome.duplicates:  # The run has failed, and a refused twin of a receipt would never be accepted.
                return True
            return not self.outcome.unsent and not self._sql("SELECT 1 FROM host_message WHERE NOT was_handed")

        until(is_over, 180)

    def _receive(self, request):
        if request.body["action"] != "send":
            return None
        fault = (
            self.random.choice(["reply", "request", "500 after", "503 before"])
            if self.random.random() < FAULT_RATE
            else ""
        )
        self.outcome.faults += bool(fault)
        if fault not in ("request", "503 before"):
            self.outcome.ids.add(request.body["deliveryId"])
            self.outcome.received[request.body["threadId"], re.search(r"step-\d+", request.body["prompt"])[0]] += 1
        return None if not fault else failure(int(fault[:3])) if fault[0] == "5" else HANG_UP

    def _settle_as_a_person(self):
        """As the panel's buttons do, after a look at the receiver. Its sender is done, so nothing is on the way."""
        for pk, message_id in self._sql("SELECT id, message_id FROM host_message WHERE state = 'uncertain'"):
            self.outcome.uncertain += 1
            if message_id in self.outcome.ids:
                self._sql("UPDATE host_message SET state = 'handed', was_handed = TRUE WHERE id = ?", pk)
            else:
                # The receipt goes first. It cannot be claimed again until its message is refused.
                self._sql("UPDATE plans_receipt SET is_open = FALSE WHERE message_id = ?", pk)
                self._sql("UPDATE host_message SET state = 'refused' WHERE id = ?", pk)

    def _kill(self):
        racer = self.racers.pop(self.random.randrange(2))
        racer.kill()
        racer.wait()
        self.racers.append(self._racer())
        self.outcome.kills += 1

    def _racer(self):
        env = environment(self.folder, manager_url=self.rabi.origin, **SETTINGS)
        return subprocess.Popen(
            [sys.executable, "-m", "tests.support.racer"], env=env, stdout=self.log, stderr=self.log
        )

    def _sql(self, statement, *values):
        return databases.sql(self.folder, statement, *values)


class HurriedFaultRun(FaultRun):
    """Skips the minute for which a killed sender's message counts as still on its way."""

    def _kill(self):
        super()._kill()
        cut_off = self._being_sent()
        if not cut_off:
            return
        time.sleep(2)  # The other sender may yet finish it.
        if cut_off & self._being_sent():
            self._let_deadlines_pass()

    def _being_sent(self):
        return set(self._sql("SELECT id FROM host_message WHERE state = 'sending'"))

    def _let_deadlines_pass(self):
        """With both senders dead, so that none is still at work on a message."""
        for racer in self.racers:
            racer.kill()
            racer.wait()
        self.outcome.kills += len(self.racers)
        self._sql("UPDATE host_message SET deadline = started_at WHERE state = 'sending'")
        self.racers = [self._racer() for _ in range(2)]


def _drop_constraints(folder):
    if databases.url_of(folder):
        databases.sql(folder, "ALTER TABLE plans_receipt DROP CONSTRAINT one_send_a_change")
        databases.sql(folder, "DROP INDEX one_open_a_session")
        return
    with closing(sqlite3.connect(folder / "rabisite.sqlite3")) as database:
        [(table,)] = database.execute("SELECT sql FROM sqlite_master WHERE name = 'plans_receipt'")
        bare, dropped = re.subn(r', CONSTRAINT "one_send_a_change" UNIQUE \([^)]*\)', "", table)
        assert dropped == 1
        database.executescript(f"DROP TABLE plans_receipt; {bare}")
