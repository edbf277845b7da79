"""What the panel shows."""

import json

import pytest
from websockets.exceptions import ConnectionClosed

from tests.support import shapes
from tests.support.standin import VERSIONS, failure
from tests.support.waiting import until

MARKUP = '<img src=x onerror="alert(1)"><b hx-get="/x">{{ 7 }}</b>'


@pytest.mark.parametrize(("version", "status"), [("newer", "Executing"), ("0.2.0", "In progress")])
def test_it_draws_the_whole_plan(site, rabi, status):
    facts = {"nextAction": "Ship", "waitingFor": "A build", "dueAt": "2020-05-01T10:00:00Z", "importance": 1}
    rabi.put("p", "s", secretaryBinding=shapes.binding("t", sessionTitle="Desk"), **facts)
    page = site.connect(rabi).drawn("s")
    assert (page.text("h1"), page.text(".badge"), page.text(".focus")) == ("Plan p", status, "The focus")
    assert page.attribute(".badge", "data-colours").startswith("#16a34a #eaf8ef")
    assert page.texts("#fact-next dd, #fact-waiting dd, #fact-tags dd") == ["Ship", "A build", "shop"]
    assert page.text("#fact-due dd") == "2020-05-01 10:00 UTC Overdue"
    assert (page.text("#steps .titled .figure"), page.text(".current details[open] strong")) == ("1/3", "one")
    assert page.text("#fact-secretary a") == "Desk"
    assert site.panel("s", lang="zh").text(".badge") == {"Executing": "执行中", "In progress": "进行中"}[status]


@pytest.mark.quick
def test_an_open_panel_learns_whether_its_sessions_work(site, rabi):
    rabi.put("p", "s", secretaryBinding=shapes.binding("t"))
    rabi.working.add("p")
    watch = site.connect(rabi).drawn("s").attribute("#watch", "data-watch")
    with site.socket() as page:
        page.send(json.dumps({"watch": json.loads(watch)}))
        until(lambda: site.panel("s").texts(".presence") == ["Working", "Idle"])
        rabi.working.clear()
        until(lambda: site.panel("s").texts(".presence") == ["Idle", "Idle"])


@pytest.mark.parametrize("version", VERSIONS)
def test_it_shows_every_part_of_an_approval_request(site, rabi):
    rabi.put_gated("p", "s", questions=[shapes.QUESTION])
    card = site.connect(rabi).drawn("s").text("#ask")
    hidden = ("requestedAt", "sourceMessageId", "responseStatus")
    parts = [value for name, value in shapes.REQUEST.items() if name not in hidden]
    items = [item for part in parts for item in (part if isinstance(part, list) else [part])]
    texts = [text for item in items for text in (item.values() if isinstance(item, dict) else [item])]
    assert [text for text in [*texts, "When should it run?", "At night", "Recommended"] if text not in card] == []


def test_several_current_plans_give_a_directory_with_the_rest_folded(site, rabi):
    rabi.put("a", "s")
    rabi.put("b", secretaryBinding=shapes.binding("s"))
    rabi.put("old", "s", role="completed")
    page = site.connect(rabi).panel("s")
    assert (page.texts("#directory .cut"), page.texts("#others:not([open]) .cut")) == (
        ["Plan b", "Plan a"],
        ["Plan old"],
    )
    chosen = site.page(page.attribute("#directory a", "href"))
    assert (chosen.text("h1"), chosen.texts("#directory .cut")) == ("Plan b", ["Plan a"])


def test_a_long_directory_can_be_shown_whole(site, rabi):
    for number in range(60):
        rabi.put(f"p{number}", "s")
    page = site.connect(rabi).panel("s")
    assert (len(page.all(".row")), len(site.page(page.attribute(".more a", "href")).all(".row"))) == (50, 60)


def test_a_plan_can_be_named_without_a_session_even_before_its_event(site, rabi):
    site.connect(rabi)
    rabi.put("p", announce=False)
    assert site.drawn(roleId="Mika", planId="p").text("h1") == "Plan p"
    assert site.panel(planId="p").text("h1") == "Plan p"


def test_each_empty_state_says_what_is_missing(site, rabi):
    rabi.personas["Loner"] = None
    rabi.sessions |= {"idle": "Mika", "lonely": "Loner"}
    site.connect(rabi)

    def lacking(session="", **query):
        return site.panel(session, **query).attribute(".empty", "data-lacking")

    assert [lacking(), lacking("stranger"), lacking("idle")] == ["no-session", "unbound", "no-plan"]
    assert [lacking(roleId="Mika", planId=each) for each in ("absent", "..", "a\0b")] == ["not-found"] * 3
    assert (lacking("x" * 301), site.panel("x" * 301).status) == ("too-long", 400)
    assert "Loner has no route" in site.panel("lonely").text("#unrouted")
    rabi.go_down()
    until(lambda: lacking("stranger") == "unreachable")


def test_embedding_drops_the_chrome_and_is_carried_by_every_link(site, rabi):
    rabi.put("a", "s")
    rabi.put("b", "s")
    page = site.connect(rabi).drawn("s", roleId="Mika", planId="a", embed=1, lang="ZH-cn", theme="Dark")
    assert (page.all(".top"), page.attribute("html", "data-theme")) == ([], "dark")
    links = page.all("a[href], [hx-get], [hx-post]")
    addresses = [each.get("href") or each.get("hx-get") or each["hx-post"] for each in links]
    assert len(addresses) > 5
    assert [each for each in addresses if "embed=1&lang=zh-hans&theme=dark" not in each] == []


def test_markup_in_any_field_stays_text(site, rabi):
    def poisoned(value):
        if isinstance(value, dict):
            return {name: each if name == "selectionMode" else poisoned(each) for name, each in value.items()}
        return (
            [poisoned(each) for each in value]
            if isinstance(value, list)
            else MARKUP
            if isinstance(value, str)
            else value
        )

    step = {"title": MARKUP, "detail": MARKUP + " [x](javascript:alert(1)) ![y](http://127.0.0.1:9/y.png)"}
    steps = shapes.steps(approvalRequest=poisoned(shapes.REQUEST), questions=[poisoned(shapes.QUESTION)], **step)
    texts = dict.fromkeys(("title", "focus", "nextAction", "waitingFor", "currentStep", "dueAt"), MARKUP)
    file = {"id": MARKUP, "name": MARKUP, "mimeType": MARKUP, "sha256": MARKUP}
    rabi.put("p", role="approval", steps=steps, keywords=[MARKUP], attachments=[file], palette=poisoned(shapes.PALETTE))
    rabi.change("p", taskBinding=poisoned(shapes.binding("", sessionTitle="")), **texts)
    rabi.say("p", dict.fromkeys(("id", "text", "stepTitle", "deliveryMessage"), MARKUP) | {"deliveryStatus": "failed"})
    site.connect(rabi)
    panel = until(lambda: (page := site.drawn(MARKUP, history=1)).all(".history li") and page)
    for page in (panel, site.page("/"), site.page("/panel/candidates/", sessionId="other")):
        assert MARKUP in page.text("*")
        assert page.all('[onerror], [hx-get="/x"], img[src="x"], img[src^="http"], a[href^="javascript"]') == []
        assert page.attribute(".badge", "data-colours") == ""


def test_history_tells_what_changed_and_keeps_it_through_a_failure(site, rabi):
    rabi.put("p", "s")
    finished = shapes.steps(completedAt="2026-03-02T00:00:00Z")
    rabi.change("p", steps=finished, currentStepId="check", role="paused")
    site.connect(rabi)
    page = until(lambda: (page := site.drawn(planId="p", history=1)).all(".history li") and page)
    expected = ["Status Executing → Paused", "Step finished Do it", "Step started Check it", "Created"]
    assert page.texts(".history li p") == expected
    rabi.fault = lambda request: request.path.endswith("/history") and failure(500)
    page = site.panel(planId="p", history=1, reload=1)
    assert (page.texts(".history li p"), "HTTP 500" in page.text("#history .note")) == (expected, True)


@pytest.mark.parametrize(
    ("mime_type", "served_as", "disposition", "preview"),
    [
        ("image/png", "image/png", "inline", "img"),
        ("video/mp4", "video/mp4", "inline", "video"),
        ("image/svg+xml", "image/svg+xml", "attachment", "img"),
        ("text/markdown", "application/octet-stream", "attachment", "details"),
        ("text/html", "application/octet-stream", "attachment", None),
        ("text/javascript\r\nX-Evil: 1", "application/octet-stream", "attachment", None),
    ],
)
def test_an_attachment_never_runs_as_a_page(site, rabi, mime_type, served_as, disposition, preview):
    rabi.files["f"] = b"<script>alert(1)</script>"
    rabi.put("p", "s", attachments=[{"id": "f", "name": '草"图\r\n', "mimeType": mime_type, "size": 25}])
    page = site.connect(rabi).drawn("s")
    response = site.http.get(page.attribute(".file a", "href"))
    assert (response.content, response.headers["content-type"]) == (rabi.files["f"], served_as)
    assert response.headers["content-disposition"].startswith(disposition)
    assert "sandbox" in response.headers.get_list("content-security-policy")
    assert [each.name for each in page.all("#attachments :is(img, video, details)")] == [preview] * bool(preview)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_markdown_preview_is_sanitised_with_or_without_a_bom(site, rabi, encoding):
    rabi.files["f"] = "# 笔记\r\n\r\n<script>x</script>".encode(encoding)
    rabi.put("p", "s", attachments=[{"id": "f", "name": "NOTES.MD"}])
    preview = site.page(site.connect(rabi).drawn("s").attribute("#attachments details", "hx-get"))
    assert (preview.text("h1"), preview.all("script")) == ("笔记", [])


@pytest.mark.parametrize("encoding", ["utf-16", "gbk"])
def test_a_preview_says_when_its_file_is_not_utf8(site, rabi, encoding):
    rabi.files["f"] = "# 笔记".encode(encoding)
    rabi.put("p", "s", attachments=[{"id": "f", "name": "notes.md"}])
    preview = site.page(site.connect(rabi).drawn("s").attribute("#attachments details", "hx-get"))
    assert "the file is not UTF-8 text" in preview.text(".note")


def test_an_unknown_attachment_is_a_404(site, rabi):
    rabi.put("p", "s")
    site.connect(rabi).drawn("s")
    assert site.page("/panel/attachment/", roleId="Mika", planId="p", id="../history").status == 404


@pytest.mark.parametrize("message", ["nonsense", '{"watch": [7]}', b"\xff", json.dumps({"watch": [["x" * 20_000]]})])
def test_the_socket_closes_on_a_bad_message_with_the_reason(builtin, message):
    with builtin.socket() as page, pytest.raises(ConnectionClosed) as closed:
        page.send(message)
        for _ in range(20):
            page.recv(20)
    assert closed.value.rcvd.code == 4400
