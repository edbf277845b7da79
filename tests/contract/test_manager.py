"""What rabisite relies on in any Manager."""

import base64

import pytest

from rabisite import manager
from rabisite.manager import pool
from tests.support.agent import session_id, unique
from tests.support.reaching import AS_ADMIN

pytestmark = [pytest.mark.contract, pytest.mark.served]


@pytest.fixture
async def api(agent, monkeypatch):
    def with_a_token(new_client=pool._new_client):
        """The site needs none for its own Manager, which it calls in process."""
        client = new_client()
        client.headers.update(AS_ADMIN)
        return client

    monkeypatch.setattr(pool, "_new_client", with_a_token)
    yield manager.Api(await manager.connect(manager.Target("address", agent.origin), manager.Budgets()))
    await manager.close_pool()


async def test_it_is_ready_and_keeps_its_identity(agent, api):
    again = await manager.connect(api.connection.target, manager.Budgets())
    assert again.identity.ready
    assert (again.source, again.identity.run) == (api.connection.source, api.connection.identity.run)


async def test_it_lists_a_routed_persona_in_both_places(agent, api):
    agent.create()
    [persona] = [each for each in await api.personas() if each.persona_id == agent.persona]
    routes = [each.id for each in await api.routes() if each.agent_role_id == agent.persona]
    assert [each.route_id for each in persona.routes] == routes != []


async def test_it_binds_and_unbinds_a_session(agent, api):
    agent.create()
    session = session_id()
    path = f"/api/codex-hook/sessions/{session}"
    assert agent.http.get(path).json()["data"] is None
    assert (await api.bind_session(session, agent.persona, unique("key"))).state == "done"
    assert (session, agent.persona) in [(each.session_id, each.role_id) for each in await api.session_bindings()]
    assert (await api.bind_session(session, "nobody-at-all", unique("key"))).state == "refused"
    agent.http.delete(path)
    assert agent.http.get(path).json()["data"] is None


async def test_it_returns_a_plan_as_it_was_written(agent, api):
    session = session_id()
    plan = (await api.plan(agent.persona, agent.create(session, id=unique("计划"), title="重建 index"))).plan
    assert (plan.title, plan.focus, plan.keywords) == ("重建 index", "Faster queries", ("database",))
    assert [(step.id, step.done) for step in plan.steps] == [("look", True), ("do", False), ("check", False)]
    assert (plan.current_step_id, plan.task_binding.session_id) == ("do", session)
    assert (plan.is_current, plan.accepts_guidance, plan.presentation.role) == (True, True, "execution")
    assert plan.presentation.palette.valid


async def test_it_lists_the_latest_change_first_and_as_the_detail_implies(agent, api):
    first, _second = agent.create(session_id()), agent.create()
    agent.patch(first, title="Changed last")
    assert (await api.summaries(agent.persona, limit=1)).items == [
        (await api.plan(agent.persona, first)).plan.summary()
    ]


async def test_it_pages_to_an_empty_cursor(agent, api):
    tag = unique("tag")
    made = {agent.create(keywords=[tag]) for _ in range(5)}
    pages = [await api.summaries(agent.persona, limit=2, tag=tag.upper())]
    while pages[-1].next_cursor:
        pages.append(await api.summaries(agent.persona, pages[-1].next_cursor, 2, tag=tag))
    assert [(len(page.items), page.total) for page in pages] == [(2, 5), (2, 5), (1, 5)]
    assert {item.id for page in pages for item in page.items} == made


def test_it_filters_by_view_status_and_text(agent):
    tag = unique("tag")
    running, gated = agent.create(keywords=[tag], focus=f"{tag} needle"), agent.create(keywords=[tag], gated=True)
    paused = agent.create(keywords=[tag], status="暂停")

    def found(**query):
        return [item["id"] for item in agent.page(tag=tag, **query)["items"]]

    assert found() == [gated, running, paused]
    assert found(view="current") == [gated, running]
    assert found(status="待审批") == [gated]
    assert found(query=f"{tag} NEEDLE") == [running]
    assert {"tag": tag, "count": 3} in agent.page()["facets"]["tags"]


@pytest.mark.parametrize("query", [{"cursor": "abc"}, {"view": "sideways"}])
def test_it_refuses_a_bad_list_query(agent, query):
    response = agent.http.get(agent.plans, params={"limit": 5} | query)
    assert (response.status_code, response.json()["code"]) == (400, -1)


async def test_it_has_no_plans_for_an_unknown_persona_and_404_for_an_unknown_plan(agent, api):
    assert (await api.summaries("nobody-at-all")).total == 0
    with pytest.raises(manager.NotFound):
        await api.plan(agent.persona, "no-such-plan")


def test_it_refuses_a_plan_without_a_title_and_deletes_none(agent):
    assert agent.send("POST", agent.plans, agent.body(title="")).status_code == 400
    assert agent.http.delete(f"{agent.plans}/{agent.create()}").status_code == 405


async def test_it_merges_a_patch_and_records_history(agent, api):
    plan_id = agent.create(session_id())
    outcome = await api.patch_plan(agent.persona, await api.plan(agent.persona, plan_id), {"taskBinding": None})
    plan = (await api.plan(agent.persona, plan_id)).plan
    assert (outcome.state, plan.task_binding, len(plan.steps)) == ("done", None, 3)
    created, updated = (await api.history(agent.persona, plan_id)).records
    assert (created.kind, updated.kind) == ("created", "updated")
    assert (bool(updated.before.task_binding), updated.after.task_binding) == (True, None)


async def test_it_serves_an_attachment_whole_or_in_part(agent, api):
    file = {"name": "草图.md", "mimeType": "text/markdown", "contentBase64": base64.b64encode(b"# Notes\n").decode()}
    plan_id = agent.create(attachments=[file])
    [stored] = (await api.plan(agent.persona, plan_id)).plan.attachments
    part = await api.attachment(agent.persona, plan_id, stored.id, "bytes=2-6")
    assert (stored.name, stored.size) == ("草图.md", 8)
    assert (part.status, part.body, part.headers["content-range"]) == (206, b"Notes", "bytes 2-6/8")
    agent.patch(plan_id, attachments=[{"id": stored.id}, file | {"name": "second.md"}])
    assert (await api.attachment(agent.persona, plan_id, stored.id)).body == b"# Notes\n"
    assert agent.patch(plan_id, attachments=[file | {"name": f"{n}.md"} for n in range(9)]).status_code == 400


async def test_it_keeps_one_record_for_a_feedback_id(agent, api):
    plan_id = agent.create()
    body = {"feedbackId": unique("note"), "kind": "guidance", "text": "Go on.", "notifyAgent": False}
    assert [agent.say(plan_id, **body).status_code for _ in range(2)] == [202, 202]
    assert agent.say(plan_id, **body | {"text": "Stop."}).status_code == 400
    assert agent.say(plan_id, kind="guidance", text="x" * 2001).status_code == 400
    assert [(each.id, each.text) for each in await api.feedback(agent.persona, plan_id)] == [
        (body["feedbackId"], "Go on.")
    ]


async def test_it_offers_a_decision_at_a_gate_and_says_whether_it_takes_guidance_there(agent, api):
    plan_id = agent.create(gated=True)
    plan = (await api.plan(agent.persona, plan_id)).plan
    gate = plan.presentation.approval
    assert gate.enabled
    assert gate.step_id == "do"
    assert plan.presentation.role == "approval"
    assert manager.decisions.ask_of(plan).request.commands[0].command == "make reindex"
    assert agent.say(plan_id, kind="guidance", text="Go on.").status_code == (202 if plan.accepts_guidance else 400)


def test_it_announces_feedback_as_an_event(agent):
    plan_id = agent.create()
    with agent.http.stream("GET", "/api/events") as stream:
        lines = stream.iter_lines()
        assert "event: ready" in lines
        agent.say(plan_id, kind="guidance", text="Hello.", notifyAgent=False)
        assert "event: plan_feedback_changed" in lines
        assert plan_id in next(lines)
