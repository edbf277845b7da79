"""Asking a site for recaps, and counting at the model."""

import itertools
import time

from tests.support.agent import unique
from tests.support.waiting import let_pass, quiet, until

API = "/api/dsh-session-recap"
RECAP = "You are fixing the export. Next, run the tests."
SAID = [{"seq": 1, "role": "user", "text": "Fix the export."}, {"seq": 2, "role": "assistant", "text": "**Fixed** it."}]


class Desk:
    """A site, and a stand-in host whose sessions and model do what the test says."""

    def __init__(self, site, host):
        self.site, self.host, self._numbers = site, host, itertools.count(10)
        self.excerpt = {"messages": SAID, "typed": ["Fix the export."], "route": {"provider": "p", "model": "m"}}
        self.answer = lambda asked: {"text": RECAP, "finish": "stop"}
        host.answers |= {"excerpt": lambda asked: self.excerpt, "model": lambda asked: self.answer(asked)}

    def session(self, **fields):
        """One that is ready for a recap."""
        its = fields.pop("id", None) or unique("s")
        self.end_turn(its, **{"turns": 3, "ago": 3600} | fields)
        until(lambda: self.site.panel(its).all("#recap"))
        return its

    def end_turn(self, its, kind="completed", ago=0, **fields):
        ending = {"kind": kind, "seq": next(self._numbers), "at": (time.time() - ago) * 1000}
        self.host.change(its, running=False, ending=ending, **fields)

    def post(self, its, **query):
        return self.site.http.post(API, params={"sessionId": its} | query, headers={"Origin": self.site.origin})

    def report(self, its, presence, client="tab", seq=None):
        seq = next(self._numbers) if seq is None else seq
        assert self.post(its, presence=presence, clientId=client, seq=seq).status_code == 204

    def generate(self, its):
        return self.post(its, action="generate").json().get("error", "")

    def recap(self, its):
        return self.site.http.get(API, params={"sessionId": its}).json()["recap"]

    def card(self, its):
        return self.site.panel(its).text("#recap .recap")

    def calls(self, its=None):
        return [each for each in self.host.asked("model") if its in (None, each["sessionId"])]

    def settled(self, its=None):
        let_pass(2)  # No recap starts this soon after a page has left.
        return quiet(lambda: len(self.calls(its)), 0.7)
