import re

import pytest
from django.apps import apps
from django.contrib import admin

from tests.support import shapes
from tests.support.agent import session_id, unique
from tests.support.html import Html
from tests.support.waiting import until

OURS = [model for model in apps.get_models() if model.__module__.startswith(("rabisite", "plans"))]


def address(model):
    return f"/admin/{model._meta.app_label}/{model._meta.model_name}/"


def page(site, path, **query):
    return Html(site.owner.get(path, params=query or None))


def save(site, path, form=None, files=None, **values):
    _, untouched = (form or page(site, path)).form("#content form")
    return Html(site.owner.post(path, data=untouched | values, files=files))


def path_of(site, kind, text):
    return (
        page(site, f"/admin/builtin/{kind}/", q=text)
        .attribute("#result_list th a[href*=change]", "href")
        .partition("?")[0]
    )


def test_every_model_can_be_listed_searched_and_opened(start_site):
    site = start_site()
    site.http.post("/sample/")
    site.submit(site.drawn("sample-orders"), "#ask form", verdict="approved")
    site.configure(cache_age_ms=5000)
    for model in OURS:
        assert admin.site.is_registered(model)
        assert page(site, address(model), q="x").status == 200
        for link in page(site, address(model)).all("#result_list tbody th a")[:1]:
            opened = page(site, link["href"])
            assert opened.status == 200
            if model._meta.app_label == "plans":
                assert opened.all("[name=_save]") == []
                assert page(site, address(model) + "add/").status == 403


def test_a_person_creates_a_persona_and_a_plan(builtin, agent):
    session = session_id()
    assert save(builtin, "/admin/builtin/persona/add/", role_id=agent.persona, name=agent.persona).status == 302
    form = page(builtin, "/admin/builtin/plan/add/", task_session=session)
    [persona] = [each["value"] for each in form.all("#id_persona option") if each.text == agent.persona]
    step = {
        "steps-0-title": "Migrate",
        "steps-0-approvalRequest.request": "May I?",
        "steps-0-approvalRequest.commands": "cat a | wc\r\n－ Count them\r\n\r\n",
        "steps-0-questions": "When?\r\n- Now\r\n- Later",
    }
    files = [("uploads", ("notes.md", b"# Notes"))]
    fields = {"persona": persona, "name": "写个计划", "state": "execution", "keywords": "a，b, a"}
    saved = save(builtin, "/admin/builtin/plan/add/", form, files, **fields, **step)
    assert saved.status == 302, saved.text(".errorlist")
    panel = builtin.drawn(session)
    assert (panel.text("h1"), panel.text(".badge"), panel.texts("#fact-tags .chip")) == (
        "写个计划",
        "Awaiting approval",
        ["a", "b"],
    )
    assert (panel.text("#ask code"), panel.texts(".option"), panel.text(".file a")) == (
        "cat a | wc",
        ["Now", "Later"],
        "notes.md",
    )
    assert panel.all("#unrouted") == []


def test_saving_an_untouched_form_changes_nothing_but_the_time(builtin, agent):
    body = agent.body(session_id(), gated=True, title=unique("title"), dueAt="2027-01-01T09:30:00Z")
    body["steps"][1] |= {"questions": [shapes.QUESTION], "resourceRecords": [{"id": "r"}]}
    body["attachments"] = [{"name": "a.txt", "contentBase64": "QQ=="}]
    agent.send("POST", agent.plans, body)
    before = agent.read(body["id"])
    assert save(builtin, path_of(builtin, "plan", body["title"])).status == 302
    assert agent.read(body["id"]) | {"updatedAt": ""} == before | {"updatedAt": ""}


@pytest.mark.parametrize("edit", [{"steps-1-done": "on"}, {"steps-1-DELETE": "on"}, {"state": "完成"}])
def test_admin_cannot_lift_a_gate_either(builtin, agent, edit):
    title = unique("title")
    agent.create(gated=True, title=title)
    refused = save(builtin, path_of(builtin, "plan", title), focus="Typed", **edit)
    assert ("approval" in refused.text(".errorlist"), refused.text("#id_focus")) == (True, "Typed")


def test_an_agents_changes_stay_and_a_conflict_keeps_both_sides_and_the_chosen_file(builtin, agent):
    title = unique("title")
    plan_id = agent.create(title=title)
    path = path_of(builtin, "plan", title)
    form, steps = page(builtin, path), agent.read(plan_id)["steps"]
    steps[1]["status"] = "done"
    theirs = [{"name": "theirs.txt", "contentBase64": "QQ=="}]
    agent.patch(plan_id, focus="The agent's", steps=[{"title": "Inserted"}, *steps], attachments=theirs)
    mine = {"focus": "Mine", "steps-2-title": "Retitled", "steps-3-title": "Added"}
    warned = save(builtin, path, form, [("uploads", ("mine.txt", b"B"))], **mine)
    assert warned.texts(".conflicts .sides > *") == ["Focus", "Theirs The agent's", "Yours Mine"]
    assert agent.read(plan_id)["focus"] == "The agent's"
    assert save(builtin, path, warned).status == 302
    plan = agent.read(plan_id)
    assert plan["focus"] == "Mine"
    assert [each["title"] for each in plan["steps"]] == ["Inserted", steps[0]["title"], "Do it", "Retitled", "Added"]
    assert [bool(each.get("completedAt")) for each in plan["steps"]] == [False, True, True, False, False]
    assert [each["name"] for each in plan["attachments"]] == ["theirs.txt", "mine.txt"]


def test_a_status_follows_the_same_rule_and_an_untouched_route_is_left_alone(builtin, agent):
    agent.create()
    persona = path_of(builtin, "persona", agent.persona)
    listed = page(builtin, "/admin/builtin/status/", persona__id__exact=persona.split("/")[-3])
    status = listed.attribute("#result_list tbody th a", "href")
    earlier, earlier_persona = page(builtin, status), page(builtin, persona)
    save(builtin, status, label_en="Theirs", order="77")
    warned = save(builtin, status, earlier, label_en="Mine")
    assert warned.texts(".conflicts dd") == ["Theirs Theirs", "Yours Mine"]
    assert save(builtin, status, warned).status == 302
    assert page(builtin, status).form("#content form")[1].items() >= {"label_en": ["Mine"], "order": ["77"]}.items()
    save(builtin, persona, **{"routes-0-workspace": "/srv/theirs"})
    assert save(builtin, persona, earlier_persona, name="Renamed").status == 302
    assert page(builtin, persona).attribute("#id_routes-0-workspace", "value") == "/srv/theirs"


def test_steps_are_moved_and_deleted_beside_an_agents_change(builtin, agent):
    title = unique("title")
    plan_id = agent.create(title=title)
    path = path_of(builtin, "plan", title)
    form = page(builtin, path)
    agent.patch(plan_id, nextAction="The agent's")
    assert save(builtin, path, form, **{"steps-0-DELETE": "on", "steps-1-ORDER": "9"}).status == 302
    assert [each["id"] for each in agent.read(plan_id)["steps"]] == ["check", "do"]
    assert agent.read(plan_id)["nextAction"] == "The agent's"


def test_editing_one_command_keeps_every_character_of_all(builtin, agent):
    commands = [{"command": "a | b || c"}, {"command": "if x\nthen y ｜ z", "purpose": "P", "expectedEffect": "E"}]
    body = agent.body(title=unique("title"), gated=True)
    body["steps"][1]["approvalRequest"]["commands"] = commands
    agent.send("POST", agent.plans, body)
    path, name = path_of(builtin, "plan", body["title"]), "steps-1-approvalRequest.commands"
    [typed] = page(builtin, path).form("#content form")[1][name]
    assert save(builtin, path, **{name: f"{typed}\r\nls | wc -l"}).status == 302
    assert agent.read(body["id"])["steps"][1]["approvalRequest"]["commands"] == [*commands, {"command": "ls | wc -l"}]


@pytest.mark.parametrize("edit", [{"name": "x" * 301}, {"steps-1-done": "on"}, {"steps-1-questions": "Q\n" * 6}])
def test_a_refusal_names_no_field_of_the_api(builtin, agent, edit):
    agent.create(gated=True, title=(title := unique("title")))
    said = save(builtin, path_of(builtin, "plan", title), **edit).text(".errorlist")
    assert said
    assert not re.search(r"\$\.|/api/|[a-z][A-Z]", said)


def test_edits_and_deletions_reach_the_panel(builtin, agent):
    session, title = session_id(), unique("title")
    agent.create(session, title=title)
    builtin.drawn(session)
    persona = path_of(builtin, "persona", agent.persona)
    statuses = page(builtin, "/admin/builtin/status/", persona__id__exact=persona.split("/")[-3])
    [executing] = [each["href"] for each in statuses.all("#result_list th a") if each.text == "执行中"]
    save(builtin, executing, label_en="Under way")
    until(lambda: builtin.panel(session).text(".badge") == "Under way")
    assert page(builtin, executing.replace("change", "delete", 1)).status == 403
    assert save(builtin, persona.replace("change", "delete")).status == 302
    until(lambda: builtin.resolve(session)["reason"] == "unbound")
