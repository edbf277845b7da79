"""Speech in the real host, with the real engines."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import expect_playing
from tests.support.engines import padded, say
from tests.support.model import Call
from tests.support.waiting import until

pytestmark = [pytest.mark.dsh, pytest.mark.engines]

SAID = {"sessionId": "s", "text": "Hello."}
QUESTION = {"id": "where", "question": "Which window?", "options": [{"label": "Hall"}, {"label": "Attic"}]}


@pytest.fixture
def speaking(pair, own_models):
    pair.site.set("speech-engines", **own_models)
    return pair


def test_the_host_serves_the_route_behind_its_sign_in(speaking):
    dsh = speaking.dsh
    assert dsh.http.post("/rabiroute/speech", json=SAID).content.startswith(b"RIFF")
    assert httpx.post(f"{dsh.origin}/rabiroute/speech", json=SAID).status_code == 401
    assert dsh.http.post("/rabiroute/speech", json=SAID, headers={"Origin": "http://example.test"}).status_code == 403
    assert dsh.http.get("/rabiroute/speech").status_code == 405


@pytest.mark.browser
def test_a_reply_is_read_without_its_markdown(speaking, open_host):
    speaking.model.play("The **export** is `fixed`.")
    speaking.dsh.session("Read me")
    page, read = open_host(speaking.dsh, "Read me"), []
    page.on("request", lambda request: request.url.endswith("/speech") and read.append(request.post_data_json["text"]))
    page.get_by_role("button", name="Read aloud").click()
    expect_playing(page.locator("rabisite-speaker"))
    assert read == ["The export is fixed."]


@pytest.mark.browser
def test_a_spoken_sentence_answers_a_question_card_and_options_still_do(speaking, open_host, microphone):
    microphone.write_bytes(padded(say(speaking.site, "Please open the window in the kitchen.")))
    its = speaking.dsh.session("Ask me")
    page = open_host(speaking.dsh, "Ask me", permissions=["microphone"])
    second = QUESTION | {"id": "then", "question": "And then?"}
    speaking.model.play(Call("ask_user_question", {"questions": [QUESTION, second]}))
    speaking.dsh.prompt(its, "Ask.")
    expect(page.get_by_placeholder("Your own branch")).to_be_visible()
    page.get_by_role("radio", name="Attic").click()
    expect(page.get_by_role("heading", name="And then?")).to_be_visible()
    page.get_by_role("switch", name="Automatic").click()
    result = until(lambda: page.wait_for_timeout(100) or speaking.model.requests[-1].result, 90)
    assert re.search("Attic.*window.*kitchen", result)


def test_the_route_says_when_rabisite_is_down(own):
    own.install()
    assert own.dsh.start().http.post("/rabiroute/speech", json=SAID).json()["reason"] == "unreachable"
