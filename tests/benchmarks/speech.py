"""How soon sound starts, what the site adds, and memory: `python -m tests.benchmarks.speech DATA_DIR`.

DATA_DIR is a data folder in which `rabisite install-speech` has run.
"""

import os
import statistics
import sys
import threading
import time
from pathlib import Path

import psutil

from speech import pieces
from tests.benchmarks.measure import Report
from tests.support.engines import STORY, say
from tests.support.served import ServedSite

RATE = 22_050
ROUNDS = 31  # One round's ratio is off by up to a fifth, and the target is a tenth.
TEXT = ((STORY + " ") * 4)[:2000]
HARD = {
    "words without punctuation": "and then the people came to help her " * 271,
    "one word": "strengths" * 1112,
    "digits": "7" * 1000,
    "emoji": "a" + "👩‍👩‍👧🎉" * 100,
}


def seconds(job):
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def in_turns(jobs):
    rounds = [{name: seconds(job) for name, job in jobs.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(each[name] for each in rounds) for name in jobs}


def first_sound(site):
    first = site.http.post("/rabiroute/speech/pieces", json={"text": TEXT}).json()["pieces"][0]
    assert say(site, first).startswith(b"RIFF")


def peak_memory(site, text):
    """Megabytes of the site and its engine together."""
    asking = threading.Thread(target=lambda: results.append(say(site, text[:10_000])))
    results, peak, parent = [], 0, psutil.Process(site.process.pid)
    asking.start()
    while asking.is_alive():
        peak = max(peak, sum(each.memory_info().rss for each in [parent, *parent.children()]))
        time.sleep(0.02)
    assert isinstance(results[0], bytes) or "32 MiB" in results[0]["message"], results
    return peak / 2**20


def main(site, report):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from speech.engines import piper

    voice = str(site.folder / "models" / "en_US-ljspeech-medium.onnx")
    report.figure("First sound, with the engine still to start", seconds(lambda: first_sound(site)), "s")
    piper.speak(voice, "Ready.", RATE)
    jobs = {
        "first": lambda: first_sound(site),
        "whole": lambda: say(site, TEXT),
        "engine": lambda: piper.speak(voice, TEXT, RATE),
        "piece": lambda: say(site, pieces.split(TEXT)[2]),
        "engine's piece": lambda: piper.speak(voice, pieces.split(TEXT)[2], RATE),
    }
    times = in_turns(jobs)
    for name, time_ in times.items():
        report.figure(f"2,000 characters: {name}", time_, "s")
    report.target("First sound is sooner by", times["whole"] / times["first"], at_least=10)
    report.target("Through the site, against the engine alone", times["whole"] / times["engine"], at_most=1.1)
    report.target("The same for one piece", times["piece"] / times["engine's piece"], at_most=1.1)
    for name, text in HARD.items():
        report.target(f"Peak MB, {name}", peak_memory(site, text), at_most=1000)


if __name__ == "__main__":
    report, site = Report(), ServedSite(Path(sys.argv[1]))
    try:
        main(site, report)
    finally:
        site.stop()
    sys.exit(report.missed)
