"""The pane of one session shows each thing once, and in the state that its row has."""

import time

from tests.support.bridge import SILENCE, Refuse, report
from tests.support.screen import asking, with_conversations
from tests.support.waiting import until


def pane(site, session_id="s", **query):
    return site.page("/session/", as_owner=True, fragment=True, sessionId=session_id, **query)


def test_a_plans_approval_blocks_both_the_row_and_the_pane_and_has_one_form(wired, rabi, host):
    with_conversations(host)
    rabi.put_gated("p", "s")
    page = until(lambda: (page := wired.page("/", as_owner=True)).all("#pane .needs-you") and page)
    assert page.texts(".presence") == ["Blocked on you", "Blocked on you"]
    assert len(page.all("[value=approved]")) == 1
    assert page.texts(".said .prose, .needs-you h3") == ["Said in s", "Your approval is needed"]
    assert len(page.all("form.reply")) == 1


def test_a_session_without_a_plan_gives_that_no_room(bridged, bridge):
    with_conversations(bridge(report("s")))
    page = pane(bridged)
    assert page.texts(".tabs a") == ["Conversation", "Changes", "Plan"]
    assert page.all(".side, .empty, iframe") == []


def test_an_open_question_is_asked_by_its_form_alone(bridged, bridge):
    questions = [{"id": "q", "question": "Which fruit?", "options": [{"label": "Pears"}]}]
    host = bridge(report("s", **asking("", "", requests=[{"id": "r", "questions": questions}])))
    call = {"name": "ask_user_question", "id": "c", "arguments": {"questions": questions}}
    entries = [{"seq": 1, "role": "assistant", "text": "One thing is open.", "calls": [call]}]
    host.answers["transcript"] = lambda data: {"entries": entries}
    assert pane(bridged).text(".column").count("Which fruit?") == 1


def test_a_reply_is_shown_once_with_how_far_it_has_come(bridged, bridge):
    host = with_conversations(bridge(report("s")))
    host.answers["trace"] = lambda data: {"place": "conversation"}
    bridged.submit(pane(bridged), "form.reply", as_owner=True, text="Plant pears")
    [sent] = host.prompts()
    assert pane(bridged).texts(".column > .outgoing .words") == ["Plant pears"]
    entries = [{"seq": 1, "role": "user", "text": "Plant pears", "promptId": sent["promptId"]}]
    host.answers["transcript"] = lambda data: {"entries": entries}
    page = pane(bridged)
    assert page.text(".column").count("Plant pears") == 1
    assert page.text(".said .outgoing .delivery strong") == "Handed over"


def test_a_comment_on_the_plan_that_was_not_delivered_can_be_read_and_sent_again(wired, rabi, host):
    def refuse(data):
        raise Refuse("It is full.")

    with_conversations(host).answers["prompt"] = refuse
    rabi.put("p", "s")
    wired.submit(wired.drawn("s"), "#feedback form.composer", text="Mind the frost")
    page = until(lambda: (page := pane(wired)).all(".outgoing[data-state=refused]") and page)
    assert "Mind the frost" in page.text(".outgoing .words")
    assert page.texts(".outgoing button") == ["Send again", "Withdraw"]
    assert page.all(".need") == []
    host.answers["prompt"] = lambda data: True
    wired.submit(page, ".outgoing", as_owner=True, do="again")
    until(lambda: not pane(wired).all(".outgoing"))
    assert "Mind the frost" in host.asked("prompt")[-1]["text"]


def test_a_slow_conversation_holds_up_no_request_and_is_not_called_empty(bridged, bridge):
    host = bridge(report("s", **asking("r", "ls")))
    host.answers["transcript"] = lambda data: SILENCE
    page = pane(bridged, first=1)
    assert page.texts(".said li") == ["Reading the conversation…"]
    assert page.text(".shell-command") == "ls"


def test_it_opens_the_first_blocked_session_unless_the_address_names_another(bridged, bridge):
    earlier = time.time() * 1000 - 5
    blocked = (report("new", **asking("a", "ls")), report("old", **asking("b", "ls", updatedAt=earlier)))
    with_conversations(bridge(report("idle"), *blocked))
    assert bridged.page("/", as_owner=True).text(".said") == "Said in new"
    assert bridged.page("/", as_owner=True, sessionId="idle").text(".said") == "Said in idle"


def test_an_ended_session_with_a_stuck_reply_is_listed_once_and_in_the_panes_state(bridged, bridge):
    host = with_conversations(bridge(report("s", running=True)))
    bridged.submit(pane(bridged), "form.reply", as_owner=True, text="Later")
    host.close()
    page = until(lambda: (page := bridged.page("/", as_owner=True, sessionId="s")).all("#group-needs") and page)
    assert page.texts(".group h2") == ["Needs you 1"]
    assert page.texts(".presence") == ["Not delivered", "Not delivered"]
    assert page.text(".head .place") == "orchard"
    assert page.texts(".outgoing button") == ["Withdraw"]
    refusal = bridged.submit(page, ".row-actions", as_owner=True, do="done")
    assert "First send or withdraw" in refusal.source


def test_a_pane_is_sent_again_only_when_it_differs(bridged, bridge):
    host = with_conversations(bridge(report("s")))
    digest = bridged.page("/", as_owner=True, sessionId="s").attribute("#pane", "data-digest")

    def update():
        return bridged.owner.get("/session/?sessionId=s", headers={"HX-Request": "true", "Drawn-Pane": digest}).text

    assert update() == ""
    host.change("s", **asking("r", "ls"))
    assert "Blocked on you" in until(update)


def test_someone_else_sees_the_state_but_no_words(bridged, bridge):
    with_conversations(bridge(report("s", **asking("r", "make secret"))))
    page = bridged.page("/")
    assert page.text("#pane .presence") == "Blocked on you"
    assert "secret" not in page.source
    assert "Said in" not in page.source
    assert "Nothing is known" in bridged.page("/", sessionId="nobody").text("#pane")
