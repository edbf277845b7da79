"""Counting 1 GB of transcripts, beside ccusage: `python -m tests.benchmarks.usage PATH_OF_CCUSAGE`.

The transcripts are rows of the real Claude Code, repeated with new ids and times.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from tests.benchmarks.measure import Client, Report, medians
from tests.support.clients import Claude, OwnTool
from tests.support.environment import environment
from tests.support.served import ServedSite
from tests.support.waiting import until

SIZE, SESSIONS = 10**9, 500
KINDS = {
    "inputTokens": "inputTokens",
    "outputTokens": "outputTokens",
    "cacheReadTokens": "cacheReadTokens",
    "cacheWriteTokens": "cacheCreationTokens",
}


def real_rows(folder):
    """A call of a tool, and its result."""
    client = Claude(folder)
    client.model = "claude-sonnet-4-5-20250929"
    try:
        client.run("List it.", OwnTool("Bash", {"command": "ls"}))
    finally:
        client.stop()
    [file] = folder.glob(".claude/projects/*/*.jsonl")
    rows = [json.loads(line) for line in file.read_bytes().splitlines()]
    call = next(each for each in rows if each["type"] == "assistant")
    return call, next(each for each in rows if "toolUseResult" in each)


def write_transcripts(folder, call, result):
    """Each reply has two rows. A result has 0.1 to 15 kB of source code, which Claude Code stores twice."""
    chooser, code = random.Random(1), Path(json.__file__).read_text(encoding="utf-8") * 2
    for number in range(SESSIONS):
        session_id, at = str(uuid.uuid4()), datetime.now(UTC) - timedelta(hours=3 * (SESSIONS - number))
        file = folder / f"project-{number % 20}" / f"{session_id}.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb") as out:
            while out.tell() < SIZE / SESSIONS:
                at += timedelta(seconds=20)
                call["message"]["id"], call["requestId"] = f"msg_{uuid.uuid4().hex}", f"req_{uuid.uuid4().hex}"
                call["message"]["usage"]["output_tokens"] = chooser.randrange(2000)
                output = code[: min(15_000, 100 + int(chooser.expovariate(1 / 3000)))]
                result["message"]["content"][0]["content"] = result["toolUseResult"]["stdout"] = output
                own = {"sessionId": session_id, "timestamp": at.isoformat(timespec="milliseconds")[:-6] + "Z"}
                for row in (call, call, result):
                    out.write(json.dumps(row | own, separators=(",", ":")).encode() + b"\n")


def measured(command, env):
    """Its output, its seconds, and the most megabytes that it and its children held together."""
    with tempfile.TemporaryFile() as output:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(command, env=env, stdout=output)
        while True:
            try:
                assert process.wait(0.05) == 0
                break
            except psutil.TimeoutExpired:
                peak = max(peak, megabytes(process))
        seconds = time.perf_counter() - started
        output.seek(0)
        return json.load(output), seconds, peak


def megabytes(process):
    try:
        return sum(each.memory_info().rss for each in (process, *process.children())) / 10**6
    except psutil.NoSuchProcess:
        return 0


def installed(data):
    command = [sys.executable, "-m", "rabisite", "install-agent", "claude"]
    subprocess.run(command, env=environment(data), check=True, capture_output=True)
    return data


def commands(ccusage, folder, report):
    theirs = [measured([ccusage, "claude", "session", "--offline", "--json"], os.environ) for _ in range(3)]
    their_seconds, their_totals = statistics.median(each[1] for each in theirs), theirs[0][0]["totals"]
    command = [sys.executable, "-m", "rabisite", "usage", "--json"]
    ours = [measured(command, environment(installed(folder / f"data{number}"))) for number in range(3)]
    seconds = statistics.median(each[1] for each in ours)
    for own, other in KINDS.items():
        assert sum(each[own] for each in ours[0][0]) == their_totals[other], own
    report.figure("ccusage", their_seconds, "s")
    report.figure("Its memory", max(each[2] for each in theirs), "MB")
    report.figure("Our cost, against its", sum(each["costUsd"] for each in ours[0][0]) / their_totals["totalCost"])
    report.figure("The first `rabisite usage`", seconds, "s")
    report.target("Against ccusage", seconds / their_seconds, at_most=3)
    report.target("Its memory with its workers, in MB", max(each[2] for each in ours), at_most=300)
    later = statistics.median(measured(command, environment(folder / "data0"))[1] for _ in range(5))
    report.figure("A later `rabisite usage`, with no site running", later, "s")
    report.target("How many times sooner than ccusage", their_seconds / later, at_least=20)
    return their_seconds


def pages(folder, their_seconds, report):
    site = ServedSite(installed(folder / "served"))
    try:
        client, waits, peak = Client(site.origin), [], 0
        until(lambda: b"catching-up" in client.get("/usage/"))
        while b"catching-up" in client.get("/usage/"):
            started = time.perf_counter()
            client.get("/")
            waits.append((time.perf_counter() - started) * 1000)
            peak = max(peak, megabytes(psutil.Process(site.process.pid)))
            time.sleep(0.1)
        time.sleep(40)  # The site also finds these sessions, 200 at a time.
        times = medians(6, home=lambda _: client.get("/"), usage=lambda _: client.get("/usage/?days=90"))
        report.figure("The home page during the site's first reading, median", statistics.median(waits), "ms")
        report.figure("The same, slowest", max(waits), "ms")
        report.figure("The home page afterwards", times["home"], "ms")
        report.target("The site's memory with its workers, in MB", peak, at_most=300)
        command, env = [sys.executable, "-m", "rabisite", "usage", "--json"], environment(site.folder)
        later = medians(3, run=lambda _: subprocess.run(command, env=env, check=True, capture_output=True))["run"]
        report.figure("A later `rabisite usage`, with the site running", later, "ms")
        report.target("How many times sooner than ccusage", their_seconds * 1000 / later, at_least=20)
        report.figure("/usage/", times["usage"], "ms")
        report.target("How many times sooner than ccusage", their_seconds * 1000 / times["usage"], at_least=20)
    finally:
        site.stop()


if __name__ == "__main__":
    report = Report()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(HOME=name, CLAUDE_CONFIG_DIR=str(folder / ".claude"))
        write_transcripts(folder / ".claude" / "projects", *real_rows(folder / "real"))
        pages(folder, commands(sys.argv[1], folder, report), report)
    sys.exit(report.missed)
