"""The search's speed and a first visit's weight.

    python -m tests.benchmarks.search seed PERSONA_FOLDER WORKSPACE    (with Rabi 0.2.0 stopped)
    python -m tests.benchmarks.search [RABI_ORIGIN WORKSPACE [PERSONA]]

`seed` writes 20,000 plan files, which over HTTP would take an hour. Without an origin, only the
comparison of 2,000 with 20,000 plans and the weight are measured.
"""

import contextlib
import json
import re
import sys
import time
from pathlib import Path
from urllib.parse import urlencode

from tests.benchmarks.measure import Client, Report, filled, medians, running, title_of
from tests.support import shapes

PLANS, HITS = 20_000, 200
NEEDLE = "对账"
FRAGMENT = {"HX-Request": "true", "Accept-Encoding": "gzip"}


def fields_of(number, count):
    title = title_of(number) + NEEDLE * (number % (count // HITS) == 0)
    return {"title": title, "keywords": [f"area{number % 7}", f"team{number % 3}"]}


def seed(folder, workspace):
    active = Path(folder, "plans", "items", "active")
    active.mkdir(parents=True, exist_ok=True)
    steps = [
        step | {"status": status} for step, status in zip(shapes.steps(), ("已完成", "进行中", "未开始"), strict=True)
    ]
    for number in range(PLANS):
        at = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(1_750_000_000 + number * 60))
        plan = {"id": f"seed-{number}", "focus": "The focus", "status": "进行中", "steps": steps, "currentStepId": "do"}
        plan |= {"createdAt": at, "updatedAt": at, "taskBinding": shapes.binding(f"s{number % 30}", workspace)}
        text = json.dumps(plan | fields_of(number, PLANS), ensure_ascii=False)
        (active / f"seed-{number}.json").write_text(text, encoding="utf-8")


def jobs_for(site, workspace, status):
    filters = {"status": status, "tag": "team1", "view": "current"}
    as_json = "/rabiroute/workspace-plans?" + urlencode({"cwd": workspace, "query": NEEDLE, **filters})
    as_page = "/workspace/?" + urlencode({"path": workspace, "q": NEEDLE, **filters})
    client = Client(site.origin)
    data = client.json(as_json)["data"]
    assert sum(each["count"] for each in data["facets"]["statuses"]) == HITS
    return data["total"], {"JSON": lambda n: client.json(as_json), "page": lambda n: client.get(as_page, **FRAGMENT)}


def against_rabi(report, origin, workspace, persona="Mika"):
    filters = {"limit": 20, "detail": "summary", "query": NEEDLE, "status": "进行中", "tag": "team1", "view": "current"}
    rabi, path = Client(origin), f"/api/roles/{persona}/plans?{urlencode(filters)}"
    with running(origin) as site:
        total, jobs = jobs_for(site, workspace, "进行中")
        assert rabi.json(path)["data"]["total"] == total
        times = medians(30, rabi=lambda n: rabi.json(path), **jobs)
    report.figure("Rabi's plans?query=, 20,000 plans", times["rabi"], "ms")
    for name in jobs:
        report.figure(f"The same search as {name}", times[name], "ms")
        report.target(f"{name}, times faster than Rabi", times["rabi"] / times[name], at_least=10)


def against_its_own_size(report):
    with contextlib.ExitStack() as stack:
        jobs = {}
        for count in (2000, PLANS):
            rabi = stack.enter_context(filled(count, sessions=30))
            for number in range(count):
                rabi.change(f"p{number}", announce=False, **fields_of(number, count))
            site = stack.enter_context(running(rabi.origin))
            jobs |= {f"{name} {count}": job for name, job in jobs_for(site, shapes.WORKSPACE, "执行中")[1].items()}
        times = medians(60, **jobs)
        for name in ("JSON", "page"):
            report.figure(f"{name}, 200 hits in 2,000 plans", times[f"{name} 2000"], "ms")
            report.figure(f"{name}, 200 hits in 20,000 plans", times[f"{name} 20000"], "ms")
            report.target(f"{name}, 20,000 against 2,000", times[f"{name} 20000"] / times[f"{name} 2000"], at_most=2)
        client, listing = Client(site.origin), "/workspace/?" + urlencode({"path": shapes.WORKSPACE})
        pages = {"The home page": "/", "A workspace, unfiltered": listing, "A one-letter search": listing + "&q=e"}
        for name, took in medians(
            5, **{name: lambda n, url=url: client.get(url) for name, url in pages.items()}
        ).items():
            report.figure(f"{name}, 20,000 plans", took, "ms")
        report.target("KB in a first visit to a workspace", weight(site, listing) / 1000, at_most=100)


def weight(site, url):
    """The compressed bytes of a page and of all that it, and its scripts, load."""
    waiting, sizes = [site.http.base_url.join(url)], {}
    for address in waiting:
        if address not in sizes:
            response = site.http.get(address).raise_for_status()
            sizes[address] = response.num_bytes_downloaded
            waiting += map(address.join, re.findall(r'"((?:/static/|\.\.?/)[^"#]+\.\w+)["#]', response.text))
    return sum(sizes.values())


def main(*arguments):
    report = Report()
    if arguments[:1] == ("seed",):
        seed(*arguments[1:])
        return False
    if arguments:
        against_rabi(report, *arguments)
    against_its_own_size(report)
    return report.missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
