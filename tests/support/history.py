"""Long sessions on the real host, appended by a plugin because a model would take an hour."""

import json

from tests.support.waiting import until

# A turn is 1,000 events, most of them padding: the host takes ever longer to append a message.
TURN = {"steps": 20, "padding": 46}


def long_sessions(dsh, *sizes):
    """Start `dsh`, and give it a session of at least each number of events."""
    dsh.add_test_plugin().start()
    found = [dsh.session() for _ in sizes]
    for its, size in zip(found, sizes, strict=True):
        body = json.dumps({"sessionId": its, "turns": size // 1000} | TURN)
        until(lambda body=body: dsh.http.post("/api/history", content=body, timeout=600).status_code == 200)
    return found
