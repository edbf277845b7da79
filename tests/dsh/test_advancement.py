import json
from functools import partial

import pytest

from tests.support import databases
from tests.support.dsh_calls import PLANS, api
from tests.support.model import Call
from tests.support.rules import Rules
from tests.support.waiting import quiet, until

pytestmark = pytest.mark.dsh


def test_a_three_step_plan_runs_to_its_approval_gate_with_nobody_typing(pair):
    def diligent(asked):
        """Reads the plan as it is told to, finishes the current step, and stops."""
        if asked.result is None:
            return Call("rabiroute_manager_api", {"method": "GET", "path": f"{PLANS}/job"})
        result = json.loads(asked.result)
        if "idempotency-key" in result["headers"]:
            return "That step is done."
        plan = json.loads(result["body"])["data"]
        steps = [step | {"status": "done"} if step["id"] == plan["currentStepId"] else step for step in plan["steps"]]
        return api("PATCH", f"{PLANS}/job", {"steps": steps}, **{"If-Match": result["etag"]})

    sql = partial(databases.sql, pair.data)
    its, rules = pair.dsh.session("Unattended"), Rules(pair.site, str(pair.dsh.workspace), "default")
    until(lambda: rules.ask("settings").status_code == 200)
    rules.save({"执行中": {}}, enabled=True)
    sql("UPDATE plans_rule SET cooldown_minutes = 0")  # The shortest that a form takes is a minute a step.
    pair.model.reset()
    pair.model.script = diligent
    steps = [{"id": "one", "title": "Measure"}, {"id": "two", "title": "Prepare"}]
    steps.append({"id": "three", "title": "Release", "approvalRequest": {"request": "May I release?"}})
    binding = {"sessionId": its}
    assert (
        pair.agent.send(
            "POST", PLANS, {"id": "job", "title": "Job", "status": "execution", "steps": steps, "taskBinding": binding}
        ).status_code
        == 201
    )
    until(lambda: "May I release?" in pair.site.page("/").text("[data-need=approval]"), 60)
    done = [("one", "completed"), ("two", "completed")]
    until(lambda: sql("SELECT step_id, ending FROM plans_receipt ORDER BY id") == done)
    assert quiet(lambda: len(pair.model.heard("advancement rules"))) == 2
    sent = [
        each["source"].get("rpcId") for each in pair.dsh.events(its, "user/message") if each["source"]["kind"] == "user"
    ]
    assert sent[1:] == [each for (each,) in sql("SELECT receipt_id FROM plans_receipt ORDER BY id")]
