"""DSH's inbox and its model, behind a stand-in bridge. It removes no duplicates."""

import threading

from tests.support.bridge import SILENCE, Bridge, report


class Inboxes:
    def __init__(self, site, token, session_id, places=()):
        self.session_id, self.token = session_id, token
        self.places, self.texts = dict(places), {}  # by prompt id
        self.inbox, self.model_input = [], []
        self.attached, self.pictures = {}, []
        self.loses_next_answer = False
        self.lock = threading.RLock()
        self.bridge = None
        self.connect(site)

    def connect(self, site):
        self.disconnect()
        self.site = site
        self.bridge = Bridge(site, self.token, report(self.session_id), greet=False)
        self.bridge.answers |= {"prompt": self._take, "trace": self._trace, "run": self._run, "recall": self._recall}
        self.bridge.greet()

    def disconnect(self):
        if self.bridge:
            self.bridge.close()

    def run_turn(self):
        """The model gets all that is in the inbox."""
        with self.lock:
            self.model_input += [self.texts[each] for each in self.inbox]
            self.pictures += [picture for each in self.inbox for picture in self.attached[each]]
            self._empty("model")

    def stop_turn(self):
        with self.lock:
            self.places |= dict.fromkeys(self.inbox, "stopped")
            self._report()

    def remove_all(self):
        """The user takes them out of the queue."""
        self._empty("removed")

    def shut_down(self):
        self.disconnect()
        self._empty("cancelled")

    def heard(self, text):
        with self.lock:
            return sum(each.count(text) for each in self.model_input)

    def _empty(self, place):
        with self.lock:
            self.places |= dict.fromkeys(self.inbox, place)
            self.inbox.clear()
            self._report()

    def _report(self):
        self.bridge.change(self.session_id, seq=self.bridge.sessions[self.session_id]["seq"] + 1)

    def _take(self, asked):
        with self.lock:
            self.inbox.append(asked["promptId"])
            self.places[asked["promptId"]], self.texts[asked["promptId"]] = "queue", asked["text"]
            self.attached[asked["promptId"]] = asked["pictures"]
            if not self.loses_next_answer:
                return "with pictures" if asked["pictures"] else True
            self.loses_next_answer = False
        self.bridge.socket.close()
        return SILENCE

    def _trace(self, asked):
        with self.lock:
            place = self.places.get(asked["promptId"], "absent")
        return {"place": place}

    def _recall(self, asked):
        with self.lock:
            if asked["promptId"] not in self.inbox:
                return False
            self.inbox.remove(asked["promptId"])
            self.places[asked["promptId"]] = "removed"
        return True

    def _run(self, asked):
        self.run_turn()
        return True
