"""The dialog against the Manager's own list."""

import itertools
from collections import Counter

import pytest

from tests.support import shapes
from tests.support.agent import session_id, unique
from tests.support.waiting import until

pytestmark = pytest.mark.contract


def every_page(read, **query):
    items, cursor = [], ""
    while True:
        page = read(cursor=cursor, **query)
        items += page["items"]
        if not (cursor := page["nextCursor"]):
            return items


def test_rows_order_and_counts_are_the_managers_own_filtered_by_binding(agent, workspace, viewer):
    states = [
        {},
        {"gated": True},
        {"status": "暂停"},
        {"waitingFor": "A reply"},
        {"status": "已完成"},
        {"status": "已归档"},
    ]
    places = [("taskBinding", workspace), ("secretaryBinding", workspace + "/"), ("taskBinding", workspace + "/child")]
    for number, (state, (kind, place)) in enumerate(itertools.product(states * 2, places)):
        fields = {kind: shapes.binding(session_id(), place), "importance": number % 5, "urgency": number % 3}
        if state.get("status", "暂停") != "暂停":
            fields |= {"steps": [{"id": "only", "title": "Only", "status": "已完成"}], "currentStepId": None}
        last = agent.create(keywords=[["Red", "red", "蓝"][number % 4 % 3], "All"], **fields, **state)
    until(lambda: viewer.panel(planId=last).all("#heading") and viewer.workspace(workspace)["data"]["total"])

    def managers(**query):
        def is_here(item):
            places = (item.get(kind, {}).get("workspace", "") for kind in ("taskBinding", "secretaryBinding"))
            return workspace in (place.rstrip("/") for place in places)

        return list(filter(is_here, every_page(agent.page, **query)))

    def ours(**query):
        return viewer.workspace(workspace, **query)["data"]

    def shown(item):
        return item["id"], *(item["presentation"].get(name) for name in ("status", "label", "palette"))

    queries = [{"sort": sort} for sort in ("status", "updated", "importance", "urgency")]
    queries += [{"view": view} for view in ("current", "plans", "archived")]
    queries += [{"status": ["待审批", "暂停"]}, {"tag": ["RED"], "view": "current", "sort": "urgency"}]
    for query in queries:
        expected = managers(**query)
        assert list(map(shown, every_page(ours, **query))) == list(map(shown, expected)) != [], query
        counted, page = managers(view=query.get("view", "")), ours(**query)
        statuses = Counter(item["presentation"]["status"] for item in counted)
        tags = Counter(tag.lower() for item in counted for tag in item["keywords"])
        assert page["total"] == len(expected)
        assert [(each["status"], each["count"]) for each in page["facets"]["statuses"]] == list(statuses.items())
        assert {each["tag"].lower(): each["count"] for each in page["facets"]["tags"]} == tags


def test_searching_inside_finds_the_text_of_steps_and_no_hidden_wording(agent, workspace, viewer):
    word, title = unique("needle"), unique("title")
    body = agent.body(title=title, taskBinding=shapes.binding(session_id(), workspace))
    body["steps"][2]["detail"] = f"先 {word} 再迁移"
    agent.send("POST", agent.plans, body)

    def found(text, **more):
        return viewer.page("/workspace/", path=workspace, q=text, **more).texts(".results .name")

    until(lambda: found(title))
    assert (found(word), found(f"迁移 {word.upper()}", deep=1)) == ([], [title])
    assert found("审批") == found("审批", deep=1) == []
