"""What an open page sends: reports of presence, and its question for the next notification."""

import itertools
import json

from tests.support.waiting import let_pass

_numbers = itertools.count(1)


def look(client, session=None, presence="active", **query):
    """At a session, at the task that `query` names, or else at the home page."""
    report = {"presence": presence, "clientId": "page", "seq": next(_numbers)} | query
    path = "/attention/"
    if session:
        path, report = "/recap/presence/", report | {"sessionId": session.id}
    assert client.post(path, params=report).status_code == 204


class OpenPage:
    """One with notifications on."""

    def __init__(self, client):
        self.client, self.memory = client, None
        assert self.shown() == []

    def shown(self):
        """The notifications until the site has nothing more for it."""
        notifications = []
        while True:
            answer = self.client.post("/news/", content=json.dumps(self.memory)).json()
            self.memory = answer["memory"]
            if answer["notification"]:
                notifications.append(answer["notification"])
            if answer["seconds"] is None:
                return notifications
            let_pass(answer["seconds"])
