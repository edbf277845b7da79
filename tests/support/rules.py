"""Advancement as a program uses it."""

from tests.support import shapes

RULE = {"enabled": True, "prompt": "Do the next thing.", "action": "continue", "cooldownMinutes": 1}


class Rules:
    def __init__(self, site, cwd=shapes.WORKSPACE, role_id="Mika"):
        self.site, self.query = site, {"cwd": cwd, "roleId": role_id}
        self.place = {"path": cwd, "roleId": role_id}

    def ask(self, action, body=None):
        method = "GET" if body is None else "POST"
        return self.site.http.request(
            method, "/rabiroute/plan-advance", params=self.query | {"action": action}, json=body
        )

    def settings(self):
        return self.ask("settings").json()["data"]

    def save(self, rules, **policy):
        """`rules` are by status, each with what differs from `RULE`."""
        policy["rules"] = {status: RULE | rule for status, rule in rules.items()}
        answer = self.ask("settings", {"policy": policy, "revision": self.settings()["revision"]})
        assert answer.status_code == 200, answer.text

    def check(self, **body):
        return {each["planId"]: each for each in self.ask("check", body).json()["data"]["items"]}

    def reasons(self):
        return {plan_id: each.get("reason") for plan_id, each in self.check().items()}

    def run(self, *items):
        body = {
            "planIds": [each["planId"] for each in items],
            "expected": {each["planId"]: each["fingerprint"] for each in items},
        }
        return [each.get("reason", each["state"]) for each in self.ask("run", body).json()["data"]["items"]]

    def dialog(self, name="settings"):
        return self.site.page(f"/advance/{name}/", **self.place)
