"""What the site's pages, and the host's, show of a host's sessions."""

import time
from datetime import UTC, datetime

from rabisite.sessions import envelopes
from tests.support import shapes
from tests.support.agent import session_id
from tests.support.bridge import SILENCE, report
from tests.support.waiting import until

FAILED = {"kind": "error", "code": "RATE_LIMIT", "at": 1_800_000_000_000}


def needs(site):
    rows = site.page("/", as_owner=True).all("#sessions > [data-need]")
    return {row.select_one(".name").get_text(): row["data-need"] for row in rows}


def conversation(site, its, *, as_owner=True, **query):
    return site.page("/session/", as_owner=as_owner, fragment=True, sessionId=its, **query)


def enveloped(body, **source):
    return envelopes.write(source, body, "d1", datetime.now(UTC))


def test_a_question_or_a_failed_turn_needs_the_user_without_any_plan(bridged, bridge):
    host = bridge(
        report("a", title="Asks", running=True, askedAt=time.time() * 1000),
        report("f", title="Failed", ending=FAILED),
        report("r", title="Retrying", ending=FAILED, running=True),
        report("s", title="Stopped by the user", ending={"kind": "aborted"}),
        report("x", title="Archived", ending=FAILED, archived=True),
    )
    host.answers["transcript"] = lambda data: {"entries": []}
    assert needs(bridged) == {"Asks": "asking", "Failed": "failed"}
    assert "RATE_LIMIT" in bridged.page("/").text("[data-need=failed]")
    bridged.submit(conversation(bridged, "f"), ".row-actions:has([value=done])", as_owner=True, do="done")
    assert needs(bridged) == {"Asks": "asking"}
    host.change("f", ending=FAILED | {"at": FAILED["at"] + 1})
    until(lambda: "Failed" in needs(bridged))
    host.close()  # Its questions went with it.
    until(lambda: needs(bridged) == {"Failed": "failed"})


def test_the_home_page_lists_recent_sessions_with_their_state(bridged, bridge):
    bridge(report("busy", running=True), report("old", updatedAt=1000), report("blank", blank=True))
    page = bridged.page("/")
    assert page.text("[data-key='session:busy'] .presence") == "Working"
    assert page.attribute("[data-key='session:busy'] a", "href") == "/session/?sessionId=busy"
    assert [each["data-key"] for each in page.all("li.session")] == ["session:busy"]


def test_the_dialog_offers_only_sessions_that_exist_in_the_workspace(bridged, bridge, agent):
    place = f"/srv/{agent.persona}"
    host = bridge(report("here", cwd=place), report("blank", cwd=place, blank=True), report("away"))
    for name in ("here", "blank", "away", "later"):
        agent.create(id=name, taskBinding=shapes.binding(name, place), secretaryBinding=shapes.binding("ghost", place))

    def listed():
        items = bridged.workspace(place).get("data", {}).get("items", [])
        return {each["id"]: [session["id"] for session in each["sessions"]] for each in items}

    until(lambda: "later" in bridged.statuses()["entries"] and listed() == {"here": ["here"]})
    host.change("later", cwd=place + "/")
    until(lambda: listed() == {"here": ["here"], "later": ["later"]})
    assert bridged.workspace(place)["data"]["total"] == 2


def test_the_host_is_posted_a_badge_in_both_languages_as_bindings_change(bridge, agent):
    host = bridge(report(its := session_id(), title="[shop] Orders"), report("unbound"))

    def badge():
        return host.boards["page.badges"].get(its, {})

    plan_id = agent.create(its)
    until(badge)
    assert badge()["opens"]
    assert badge()["plans"][0]["progress"] == "1/3"
    assert badge()["status"] == {"label": {"en": "Executing", "zh": "执行中"}, "shape": "going", "accent": "#16a34a"}
    other = agent.create(its)
    until(lambda: badge()["status"]["label"]["en"] == "Multiple plans")
    for each in (plan_id, other):
        agent.patch(each, taskBinding=None)
    until(lambda: not badge())
    agent.bind(its)
    until(lambda: badge().get("opens") is False)
    assert "unbound" not in host.boards["page.badges"]


def test_only_the_owner_reads_a_conversation(bridged, bridge):
    host = bridge(report("s"))
    host.answers["transcript"] = lambda data: {"entries": [{"seq": 1, "role": "user", "text": "A secret"}]}
    assert "Only the owner" in conversation(bridged, "s", as_owner=False).source
    assert "A secret" not in bridged.page("/session/", sessionId="s").source
    assert host.asked("transcript") == []
    assert conversation(bridged, "s").text(".plain") == "A secret"


def test_a_conversation_is_text_and_its_envelopes_are_drawn_by_kind(bridged, bridge):
    host, attack = bridge(report("s"), report("sender")), '<img src=x onerror="alert(1)"><b hx-post="/sample/">'
    texts = [
        enveloped(attack, type="agent", agentAdapter="dsh", sessionId="sender", sessionName=attack),
        enveloped("From afar", type="agent", agentAdapter="codex", sessionId="c1", sessionName="Audit"),
        enveloped("Folded", type="system", eventType="digest", eventName="Nightly", eventId="e"),
        "[消息源]\n类型：Robot\n\n[消息内容]\nFlat",
    ]
    entries = [{"seq": seq, "role": "user", "text": text} for seq, text in enumerate(texts, 10)]
    entries.append({"seq": 20, "role": "assistant", "text": f"**Yes** {attack}", "tools": [attack], "isCut": True})
    host.answers["transcript"] = lambda data: {"entries": entries, "earlier": 10}
    page = conversation(bridged, "s", before=30)
    assert not page.all("img, b")
    assert [each.has_attr("open") for each in page.all("[data-source] > details")] == [True, True, False]
    assert page.attribute("[data-key='10'] .actions a", "href") == "/session/?sessionId=sender"
    assert page.form("[data-key='11'] form")[1] == {"adapter": ["codex"], "threadId": ["c1"]}
    assert "Locate" not in page.text("[data-source=system]")
    assert [each.get_text() for each in page.all(".actions pre, [data-key='13'] .plain")] == texts
    assert page.attribute("[data-key=earlier] a", "href") == "/session/?sessionId=s&before=10"
    assert host.asked("transcript")[0]["before"] == 30


def test_a_conversation_that_cannot_be_read_says_why(bridged, bridge):
    host = bridge(report("s"))
    assert "No agent has reported it" in conversation(bridged, "nobody").text(".empty")
    host.answers["transcript"] = lambda data: {"entries": "none"}
    assert "lacks the expected fields" in conversation(bridged, "s").text(".trouble")
    host.answers["transcript"] = lambda data: host.socket.close() or SILENCE
    assert "went away" in conversation(bridged, "s").text(".trouble")
    assert "not connected" in conversation(bridged, "s").text(".trouble")
