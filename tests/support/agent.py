"""What an agent does over HTTP, on any real Manager."""

import copy
import uuid

from tests.support import shapes
from tests.support.reaching import AS_ADMIN, client_of


def unique(prefix):
    return f"{prefix}-{uuid.uuid4().hex[:10]}"


def session_id():
    return f"session-{uuid.uuid4()}"


class Agent:
    def __init__(self, origin, persona=None):
        self.origin, self.persona = origin, persona or unique("persona")
        self.http = client_of(origin, headers=AS_ADMIN)
        self.plans = f"/api/roles/{self.persona}/plans"

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.http.close()

    def body(self, session=None, *, gated=False, **fields):
        """A plan that both versions accept: 0.2.0 wants a status on every step."""
        steps = copy.deepcopy(shapes.steps(**{"approvalRequest": shapes.REQUEST} if gated else {}))
        for step, status in zip(steps, ("已完成", "进行中", "未开始"), strict=True):
            step["status"] = status
        plan = {"id": unique("plan"), "title": "Rebuild the index", "focus": "Faster queries", "status": "进行中"}
        plan |= {"keywords": ["database"], "steps": steps, "currentStepId": "do"}
        return plan | ({"taskBinding": shapes.binding(session)} if session else {}) | fields

    def send(self, method, path, body, *, etag=None, key=None):
        headers = {"Idempotency-Key": key or unique("key")} | ({"If-Match": etag} if etag else {})
        return self.http.request(method, path, json=body, headers=headers)

    def create(self, session=None, **fields):
        response = self.send("POST", self.plans, self.body(session, **fields))
        assert response.status_code == 201, response.text
        return response.json()["data"]["id"]

    def read(self, plan_id, part=""):
        return self.http.get(f"{self.plans}/{plan_id}{part}").json()["data"]

    def etag(self, plan_id):
        return self.http.get(f"{self.plans}/{plan_id}").headers.get("ETag")

    def patch(self, plan_id, **changes):
        return self.send("PATCH", f"{self.plans}/{plan_id}", changes, etag=self.etag(plan_id))

    def say(self, plan_id, **body):
        return self.send("POST", f"{self.plans}/{plan_id}/feedback", body, etag=self.etag(plan_id))

    def page(self, **query):
        return self.http.get(self.plans, params={"limit": 250, "detail": "summary"} | query).json()["data"]

    def bind(self, session):
        return self.send("PUT", f"/api/codex-hook/sessions/{session}", {"roleId": self.persona})
