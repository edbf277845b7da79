"""Long sessions on the real host, appended by a plugin because a model would take an hour."""

import json

from tests.support.paths import ROOT
from tests.support.waiting import until

STEPS = 250  # in a turn, each of four events


def long_sessions(dsh, *sizes):
    """Start `dsh`, and give it a session of at least each number of events."""
    dsh.add({"insert": [{"id": "history", "name": (ROOT / "tests" / "support" / "history.mjs").as_uri()}]}).start()
    found = [dsh.session() for _ in sizes]
    for its, size in zip(found, sizes, strict=True):
        body = json.dumps({"sessionId": its, "turns": size // (4 * STEPS), "steps": STEPS})
        until(lambda body=body: dsh.http.post("/api/history", content=body).status_code == 200)
    return found
