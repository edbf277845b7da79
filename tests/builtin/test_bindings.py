"""A plan's session and workspace, as they change."""

from tests.support import databases, shapes
from tests.support.agent import Agent, session_id, unique
from tests.support.bridge import report
from tests.support.rules import Rules
from tests.support.waiting import until


def test_a_patched_binding_gets_its_sessions_workspace_and_each_workspace_a_row(bridged, bridge):
    first, second, session = f"/srv/{unique('a')}", f"/srv/{unique('b')}", session_id()
    bridge(report(session, cwd=second))
    with Agent(bridged.origin) as agent:
        plan_id = agent.create(taskBinding=shapes.binding(session_id(), first))
        binding = agent.patch(plan_id, taskBinding={"sessionId": session}).json()["data"]["taskBinding"]
    assert binding == {"sessionId": session, "agentType": "dsh", "workspace": second}
    until(lambda: second in bridged.page("/workspace/").texts("[data-key=known] .aside"))
    until(lambda: plan_id in Rules(bridged, second, agent.persona).check())


def test_a_detached_plan_is_attached_again_from_its_own_page_with_the_title_and_workspace(builtin, agent):
    binding = shapes.binding(session := session_id(), "/srv/orchard") | {"sessionTitle": "Night shift"}
    plan_id = agent.create(taskBinding=binding)
    builtin.submit(builtin.drawn(session), "#fact-task form")
    assert builtin.panel(session).text("#bar .cut") == "Night shift"
    page = builtin.drawn(roleId=agent.persona, planId=plan_id)
    assert page.texts("#fact-unattached option")[0] == "Night shift"
    builtin.submit(page, "#fact-unattached form")
    assert agent.read(plan_id)["taskBinding"] == binding


def test_a_plan_that_moves_to_an_unknown_session_and_back_loses_nothing(builtin, agent):
    binding = shapes.binding(session := session_id(), "/srv/orchard") | {"sessionTitle": "Night shift"}
    plan_id, other = agent.create(taskBinding=binding), session_id()
    builtin.drawn(session)
    for taker, holder in ((other, session), (session, other)):
        named = {"source": "builtin", "role": agent.persona, "plan": plan_id, "replacing": holder}
        builtin.http.post("/panel/attach/", params={"sessionId": taker}, data=named)
        assert agent.read(plan_id)["taskBinding"].items() >= {"sessionId": taker, "workspace": "/srv/orchard"}.items()
    assert agent.read(plan_id)["taskBinding"] == binding


def test_the_samples_rules_go_with_it(builtin):
    builtin.http.post("/sample/")
    [(role_id,)] = databases.sql(builtin.folder, "SELECT role_id FROM builtin_persona WHERE is_sample")
    rules = Rules(builtin, "/home/you/orchard-shop", role_id)
    until(lambda: rules.ask("settings").status_code == 200)
    rules.save({"执行中": {}}, enabled=True)
    builtin.http.post("/sample/", data={"remove": "1"})
    assert databases.sql(builtin.folder, "SELECT * FROM plans_policy") == []
