"""The panel and the finder say of a task and its session what the list of sessions says."""

import pytest
from django.utils import timezone

from plans.inbox import needs
from plans.models import Need, Task
from plans.starting import standstill
from rabisite.manager import wire
from rabisite.sessions import agents, events, hosts, writer
from rabisite.sessions.models import Session
from tests.support.waiting import until

BEGAN = events.TurnBegan()


def word_for(state, *happened, bound_to="s"):
    Task.objects.create(source="builtin", role_id="r", plan_id="p", state=state, session_id="s")
    session = Session(host=hosts.of(agents.named("claude"), hosts.this_machine()), session_id=bound_to)
    for event in happened:
        writer.apply(session, event)
    described = {"id": "p", "presentation": {"roles": ["execution"]}, "taskBinding": {"sessionId": bound_to}}
    plan = wire.load(wire.dump(described), wire.Summary)
    found = standstill.among("builtin", [("r", plan)], timezone.now())
    return found["r", "p"].word if found else ""


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("state", "happened", "word"),
    [
        ("failed", [], "Could not start"),
        ("started", [], "State unknown"),
        ("started", [BEGAN], ""),
        ("started", [BEGAN, events.TurnEnded("completed")], "Your turn"),
        ("started", [BEGAN, events.TurnEnded("error")], "Turn failed"),
        ("started", [BEGAN, events.Closed()], "Ended"),
    ],
)
def test_a_task_is_executing_only_while_its_session_works(state, happened, word):
    assert word_for(state, *happened) == word


@pytest.mark.django_db
def test_a_task_that_was_attached_to_another_session_goes_by_that():
    assert word_for("failed", BEGAN, bound_to="other") == ""


def test_a_session_whose_plan_asks_is_blocked_until_that_is_snoozed(start_site):
    site = start_site()
    site.http.post("/sample/")

    def state(session_id):
        return site.drawn(session_id).text("#fact-task .presence")

    until(lambda: site.panel("sample-mail").all("#fact-task") and state("sample-mail") == "Blocked on you")
    assert [state("sample-orders"), state("sample-checkout")] == ["Blocked on you", "Working"]
    assert site.panel(roleId="sample-orchard", planId="gift-notes").text("#heading .badge") == "Not started"
    assert "Print shipping labels" in site.panel().texts("#recent-sessions a")
    asked = needs.Item(Need.APPROVAL, ("sample-orchard", "order-index"), "", None)
    site.http.post("/snooze/", data={"source": "builtin", "key": asked.key, "version": ""})
    assert state("sample-orders") == "Your turn"
