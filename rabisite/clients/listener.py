"""`rabisite listen`: passes the site's orders to the plugin in an agent's terminal.

The plugin runs it for as long as it has a session open. Each line is one JSON object.

    from the plugin   {"commands": [...]}      at any time: what the session can run
    from the plugin   {"outcome": {...}}       at any time: a prompt that it took has failed
    from the plugin   {"gauges": {...}}        at any time: its usage windows or its context's fill
    to the plugin     {"prompt": {...}} or {"stop": true}
    from the plugin   {} if it took that order, or else {"fault": ..., "detail": ...}

A plugin's own HTTP would go through the agent's proxy, and could not check that it is
the site which answers. Every terminal has one of these, so it imports little.
"""

import json
import os
import queue
import sys
import threading
import time
from typing import Any

from rabisite.clients import posting, site_access, waiting

Line = dict[str, Any]

_LEAVING_SECONDS = 1  # for the last outcome, whose order may have ended the session


class Listener:
    def __init__(self, data_dir: str, session_id: str) -> None:
        self._data_dir = data_dir
        self._about = {"sessionId": session_id}
        self._outcomes: queue.SimpleQueue[Line] = queue.SimpleQueue()
        self._news: queue.SimpleQueue[Line] = queue.SimpleQueue()

    def run(self) -> None:
        """Until the plugin closes its end, or its agent dies."""
        for job in (self._pass_orders_on, self._report_news):
            threading.Thread(target=job, daemon=True).start()
        for line in map(json.loads, sys.stdin.buffer):
            if line.keys() & {"commands", "outcome", "gauges"}:
                self._news.put(line)
            else:
                self._outcomes.put(line)
        time.sleep(_LEAVING_SECONDS)
        # A killed agent runs no hook, and another machine's site cannot see that.
        body = json.dumps(self._about | {"hasLeft": True}).encode()
        site = site_access.site(self._data_dir)
        posting.post(*site, site_access.LISTEN, body, posting.CONNECT_SECONDS)

    def _pass_orders_on(self) -> None:
        seconds, outcome = site_access.WAIT_SECONDS, None
        while True:
            order = self._ask({"outcome": outcome}, seconds)
            seconds, outcome = order.pop("seconds"), None
            if not order:
                continue
            print(json.dumps(order), flush=True)
            answer = self._outcomes.get()
            if prompt := order.get("prompt"):
                outcome = answer | {"deliveryId": prompt["deliveryId"]}

    def _report_news(self) -> None:
        while True:
            line = self._news.get() | {"isNews": True}
            while not self._ask(line, site_access.WAIT_SECONDS).get("isNoted"):
                pass

    def _ask(self, asked: Line, seconds: int) -> Line:
        body = self._about | asked | {"seconds": seconds}
        while (answer := waiting.ask(self._data_dir, site_access.LISTEN, body, seconds)) is None:
            pass
        return answer


def main(arguments: list[str]) -> None:
    flags = site_access.flags_in(arguments)
    try:
        Listener(flags.get("--data-dir", ""), flags["--session"]).run()
    finally:
        os._exit(0)  # Its threads are in the middle of their requests.
