"""What the benchmarks share: a thin client, interleaved timing, data to measure on, and the report."""

import contextlib
import http.client
import json
import random
import statistics
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from tests.support import shapes
from tests.support.pair import Pair
from tests.support.reaching import AS_ADMIN
from tests.support.served import ServedSite
from tests.support.standin import StandIn
from tests.support.waiting import until

VERBS = ["Fix", "Add", "Remove", "Rebuild", "Measure", "修复", "新增", "迁移", "优化"]
NOUNS = ["checkout", "invoice", "search", "cache", "mail", "登录", "订单", "优惠券", "报表", "支付", "库存"]


class Client:
    """One kept-alive connection, with less overhead of its own than httpx."""

    def __init__(self, origin):
        self.connection = http.client.HTTPConnection(urlsplit(origin).netloc, timeout=120)

    def get(self, path, **headers):
        if "Cookie" not in headers:
            headers |= AS_ADMIN
        try:
            self.connection.request("GET", path, headers=headers)
            response = self.connection.getresponse()
        except ConnectionError:  # The server closed it while it was idle.
            self.connection.close()
            self.connection.request("GET", path, headers=headers)
            response = self.connection.getresponse()
        body = response.read()
        assert response.status == 200, (path, response.status, body[:200])
        return body

    def json(self, path):
        return json.loads(self.get(path))


def medians(rounds, **jobs):
    """Median milliseconds of each job. They take turns, so that the machine's moods hit all alike."""
    times = {name: [] for name in jobs}
    for number in range(-3, rounds):
        for name, job in jobs.items():
            for repeat in range(5):
                started = time.perf_counter()
                job(abs(number) * 5 + repeat)
                if number >= 0:
                    times[name].append((time.perf_counter() - started) * 1000)
    return {name: statistics.median(each) for name, each in times.items()}


def title_of(number):
    chooser = random.Random(number)
    return f"{chooser.choice(VERBS)} {chooser.choice(NOUNS)} {chooser.choice(NOUNS)} {number}"


def filled(count, version="newer", sessions=None):
    """A stand-in with `count` current plans, each on a session of its own unless `sessions` is fewer."""
    rabi = StandIn(version)
    for number in range(count):
        session = f"s{number % (sessions or count)}"
        steps = [
            *shapes.steps(),
            *({"id": f"more{n}", "title": f"Step {n}", "detail": "Some *text*."} for n in range(5)),
        ]
        rabi.put(f"p{number}", session, announce=False, title=title_of(number), steps=steps)
    return rabi


@contextlib.contextmanager
def running(manager_origin, **variables):
    """The real command with default settings and every guard on, once its cache is whole."""
    with tempfile.TemporaryDirectory() as folder:
        site = ServedSite(Path(folder, "data"), "--manager-url", manager_origin, **variables)
        try:
            until(lambda: time.sleep(0.2) or not site.resolve("nobody")["stale"], 150)
            yield site
        finally:
            site.stop()
        assert not site.errors(), site.log()


@contextlib.contextmanager
def hosts():
    """rabisite and the real DSH in a folder of their own, neither started yet."""
    with tempfile.TemporaryDirectory() as folder, Pair(Path(folder)) as pair:
        yield pair
        pair.assert_quiet()


class Report:
    def __init__(self):
        self.missed = False

    def figure(self, what, value, unit=""):
        print(f"{what:<72}{value:>9.2f} {unit}", flush=True)

    def target(self, what, value, *, at_most=None, at_least=None):
        met = value <= at_most if at_least is None else value >= at_least
        goal = f"at most {at_most}" if at_least is None else f"at least {at_least}"
        print(f"{what:<72}{value:>9.2f}    target {goal}: {'met' if met else 'MISSED'}", flush=True)
        self.missed |= not met
