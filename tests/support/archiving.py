"""A session's log, with files that its plan should get."""

import base64
import time

from tests.support.agent import unique
from tests.support.waiting import until

TOOL = "rabiroute_plan_resources"


class Log:
    """A session's log in the stand-in bridge."""

    def __init__(self, host, its=None, found=()):
        self.host, self.id, self.found = host, its or unique("s"), list(found)
        host.answers |= {"resources": self._after, "attachment": self._part}
        host.change(self.id, resourceSeq=len(self.found) - 1)

    def attach(self, name="shot.png", content=b"a picture"):
        self._add(name=name, mediaType="image/png", size=len(content), content=base64.b64encode(content).decode())

    def write(self, path, **more):
        self._add(path=path, tool="write", **more)

    def tool(self, **arguments):
        return self.host.tool(TOOL, self.id, **arguments)

    def _add(self, **fields):
        self.found.append({"seq": len(self.found), "at": time.time() * 1000} | fields)
        self.host.change(self.id, resourceSeq=len(self.found) - 1)

    def _after(self, asked):
        found = [each | {"content": ""} for each in self.found[asked["after"] + 1 :]]
        return {"found": found, "through": len(self.found) - 1}

    def _part(self, asked):
        content = base64.b64decode(self.found[asked["seq"]]["content"])
        return base64.b64encode(content[asked["offset"] :][: asked["length"]]).decode()


def bind(site, rabi, log, *plan_ids, **fields):
    for plan_id in plan_ids:
        rabi.put(plan_id, log.id, **fields)
    until(lambda: len(site.statuses()["entries"].get(log.id, {}).get("plans", ())) == len(plan_ids))
