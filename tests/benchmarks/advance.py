"""The check at two sizes, and the long fault run: `python -m tests.benchmarks.advance [check|faults|unguarded]`."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.measure import Report, filled, running
from tests.support.bridge import Bridge, install
from tests.support.bridge import report as session
from tests.support.faults import FaultRun
from tests.support.rules import Rules


def check(report):
    times = {}
    for count in (2000, 20_000):
        with filled(count) as rabi, running(rabi.origin) as site:
            host = Bridge(
                site, install(site.folder, site.folder.parent / "dsh"), *(session(f"s{n}") for n in range(count))
            )
            rules = Rules(site)
            rules.save({"执行中": {}})
            time.sleep(5)  # The bridge's boards are being posted.
            runs = []
            for _ in range(3):
                rabi.requests.clear()
                started, cursor, eligible = time.perf_counter(), "0", 0
                while cursor:
                    response = site.http.get("/advance/rows/", params=rules.place | {"cursor": cursor})
                    cursor, eligible = response.headers["X-Next-Cursor"], eligible + response.text.count("data-preview")
                runs.append(time.perf_counter() - started)
                assert eligible == count
            host.close()
            times[count] = statistics.median(runs)
            report.figure(f"Checking {count:,} eligible plans, as the dialog's rows", times[count], "s")
            report.target(f"Requests for plans during that check, {count:,} plans", len(rabi.plan_reads()), at_most=0)
    report.target("20,000 against 2,000 plans", times[20_000] / times[2000], at_most=12)


def _fault_run(report, **size):
    with tempfile.TemporaryDirectory() as folder:
        outcome = FaultRun(Path(folder, "data"), plans=100, seconds_a_kill=10, **size).run()
    for name in ("changes", "faults", "kills"):
        report.figure(name.title(), getattr(outcome, name))
    assert not outcome.logged, outcome.logged
    return outcome


def faults(report):
    outcome = _fault_run(report, rounds=100)
    report.target("Duplicates at the receiver", outcome.duplicates, at_most=0)
    report.target("Changes that were never sent", outcome.unsent, at_most=0)
    report.target("Uncertain receipts", outcome.uncertain, at_most=outcome.faults + outcome.kills)


def unguarded(report):
    """The run must be able to fail."""
    report.target(
        "Duplicates without the receipts' constraints",
        _fault_run(report, rounds=5, without_constraints=True).duplicates,
        at_least=1,
    )


if __name__ == "__main__":
    report = Report()
    for name in sys.argv[1:] or ["check", "faults", "unguarded"]:
        {"check": check, "faults": faults, "unguarded": unguarded}[name](report)
    sys.exit(report.missed)
