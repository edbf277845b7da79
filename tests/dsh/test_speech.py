"""Speech in the real host: with the real engines, and with a stand-in Manager that counts what it gets."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.support import sounds
from tests.support.agent import unique
from tests.support.browser import expect_playing
from tests.support.engines import padded, say
from tests.support.microphone import IS_CLOSED, WATCH_TRACKS, expect_off, hold_transcripts, switch_in, turn_on
from tests.support.model import Call
from tests.support.waiting import until

pytestmark = pytest.mark.dsh

SAID = {"sessionId": "s", "text": "Hello."}
QUESTION = {"id": "where", "question": "Which window?", "options": [{"label": "Hall"}, {"label": "Attic"}]}


@pytest.fixture
def speaking(pair, own_models):
    pair.site.set("speech-engines", **own_models)
    return pair


@pytest.mark.engines
def test_the_host_serves_the_route_behind_its_sign_in(speaking):
    dsh = speaking.dsh
    assert dsh.http.post("/rabiroute/speech", json=SAID).content.startswith(b"RIFF")
    assert httpx.post(f"{dsh.origin}/rabiroute/speech", json=SAID).status_code == 401
    assert dsh.http.post("/rabiroute/speech", json=SAID, headers={"Origin": "http://example.test"}).status_code == 403
    assert dsh.http.get("/rabiroute/speech").status_code == 405


@pytest.mark.engines
@pytest.mark.browser
def test_a_reply_is_read_without_its_markdown(speaking, open_host):
    speaking.model.play("The **export** is `fixed`.")
    speaking.dsh.session("Read me")
    page, read = open_host(speaking.dsh, "Read me"), []
    page.on("request", lambda request: request.url.endswith("/speech") and read.append(request.post_data_json["text"]))
    page.get_by_role("button", name="Read aloud").click()
    expect_playing(page.locator("rabisite-speaker"))
    assert read == ["The export is fixed."]


@pytest.mark.engines
@pytest.mark.browser
def test_a_spoken_sentence_answers_a_question_card_and_options_still_do(speaking, open_host, microphone):
    microphone.write_bytes(padded(say(speaking.site, "Please open the window in the kitchen.")))
    its = speaking.dsh.session("Ask me")
    page = open_host(speaking.dsh, "Ask me", permissions=["microphone"])
    second = QUESTION | {"id": "then", "question": "And then?"}
    speaking.model.play(Call("ask_user_question", {"questions": [QUESTION, second]}))
    speaking.dsh.prompt(its, "Ask.")
    expect(page.get_by_placeholder("In your own words")).to_be_visible()
    page.get_by_role("radio", name="Attic").click()
    expect(page.get_by_role("heading", name="And then?")).to_be_visible()
    page.get_by_role("switch", name="Hands-free").click()
    result = until(lambda: page.wait_for_timeout(100) or speaking.model.requests[-1].result, 90)
    assert re.search("Attic.*window.*kitchen", result)


def spoken(rabi):
    """The recordings and comments that the Manager got. The host's hooks post to it too."""
    return [each.path for each in rabi.seen("POST") if each.path.endswith(("/asr", "/feedback"))]


class Desk:
    """The host's page on a session whose plan tab is open, beside a second session."""

    def __init__(self, pair, rabi, open_host):
        self.pair, self.title, self.other_title = pair, unique("Own"), unique("Other")
        self.session = pair.dsh.session(self.title)
        self.other_session = pair.dsh.session(self.other_title)
        rabi.put("p", self.session)
        pair.site.connect(rabi)
        self.page = open_host(pair.dsh, self.title, permissions=["microphone"])
        self.panel = self.page.locator("iframe[src*='/panel/']").element_handle().content_frame()
        self.panel.get_by_role("button", name="Speak").wait_for()
        for frame in (self.page, self.panel):
            frame.evaluate(WATCH_TRACKS + "0")

    def select(self, title):
        self.page.get_by_role("treeitem").get_by_text(title).click()

    def type_in_search(self):
        self.page.get_by_role("button", name="Search sessions").click()
        self.page.get_by_role("textbox", name="Search session names").press("Space")

    def ask(self):
        self.pair.model.play(Call("ask_user_question", {"questions": [QUESTION]}))
        self.pair.dsh.prompt(self.session, "Ask.")
        return self.page.locator(".rabisite-question")

    def press_from_script(self, name):
        """The focus stays where it is, as when the host changes its layout by itself."""
        self.page.get_by_role("button", name=name, exact=True).dispatch_event("click")

    def select_from_script(self, title):
        self.page.get_by_role("treeitem").get_by_text(title).dispatch_event("click")


@pytest.fixture
def desk(pair, rabi, open_host, microphone):
    """The user talks on and on, and is ignored for as long as the Manager says that it is playing."""
    sentence, _ = sounds.samples_of(sounds.tone(1, then_silent=1))
    microphone.write_bytes(sounds.wav(sentence * 30))
    rabi.speech.playing = {"id": "1"}
    yield Desk(pair, rabi, open_host)
    pair.site.configure(manager="builtin")


@pytest.mark.browser
def test_words_spoken_after_a_session_switch_reach_nobody(desk, rabi):
    turn_on(desk.panel)
    desk.select(desk.other_title)
    rabi.speech.playing = None
    until(lambda: desk.panel.evaluate(IS_CLOSED))
    desk.page.wait_for_timeout(1000)  # Enough to send what it might have heard.
    assert spoken(rabi) == []
    desk.select(desk.title)
    expect(desk.panel.locator("[role=switch]")).not_to_be_checked()
    switch_in(desk.panel).click()
    expect(desk.panel.locator("#thread")).to_contain_text("Ship it.")
    assert len(rabi.seen("POST", "/feedback")) == 1


@pytest.mark.browser
def test_words_that_are_being_transcribed_at_a_session_switch_are_not_sent(desk, rabi):
    released = hold_transcripts(rabi)
    rabi.speech.playing = None
    switch_in(desk.panel).click()
    until(lambda: spoken(rabi))
    desk.select(desk.other_title)
    released.set()
    expect(desk.panel.locator("[role=switch]")).not_to_be_checked()
    desk.page.wait_for_timeout(1000)
    assert rabi.seen("POST", "/feedback") == []
    expect(desk.panel.locator("textarea")).to_have_value("")


@pytest.mark.browser
def test_the_panels_microphone_goes_off_whenever_the_user_leaves_it(desk, rabi):
    """All on one page, because opening the host takes longer than all of these."""
    composer = desk.page.get_by_role("textbox", name="Message or run")
    ways = {
        "escape": lambda: composer.press("Escape"),
        "typing": lambda: composer.press("a"),
        "session switched": lambda: desk.select_from_script(desk.other_title),
        "another page": lambda: desk.press_from_script("Plugins"),
        "sidebar collapsed": lambda: desk.press_from_script("Collapse right sidebar"),
        "another sidebar tab": lambda: desk.press_from_script("New tab"),
    }
    for how, leave in ways.items():
        turn_on(desk.panel)
        leave()
        expect_off(desk.panel, how)
        desk.select(desk.title)
        desk.page.get_by_role("button", name="Show the plan").click()
    assert spoken(rabi) == []


@pytest.mark.browser
def test_the_question_cards_microphone_goes_off_whenever_the_user_leaves_it(desk, rabi):
    card = desk.ask()
    ways = {
        "session switched": lambda: desk.select_from_script(desk.other_title),
        "escape in the panel": lambda: desk.panel.get_by_label("Comment").press("Escape"),
        "the panel's microphone": lambda: turn_on(desk.panel),
        "typing in the host": desk.type_in_search,
        "covered by the sidebar": lambda: desk.press_from_script("Fullscreen"),
    }
    for how, leave in ways.items():
        desk.select(desk.title)
        turn_on(card)
        leave()
        expect_off(desk.page, how)
    assert spoken(rabi) == []
    assert [each.result for each in desk.pair.model.requests if each.result] == []


@pytest.mark.browser
def test_only_the_microphone_that_was_turned_on_last_hears(desk, rabi):
    card = desk.ask()
    turn_on(desk.panel, "manual")
    turn_on(card)
    expect_off(desk.panel)
    rabi.speech.playing = None
    assert "Ship it." in until(lambda: desk.page.wait_for_timeout(100) or desk.pair.model.requests[-1].result)
    assert len(spoken(rabi)) == 1


def test_the_route_says_when_rabisite_is_down(own):
    own.install()
    assert own.dsh.start().http.post("/rabiroute/speech", json=SAID).json()["reason"] == "unreachable"


@pytest.mark.browser
def test_the_host_and_the_tab_take_turns_to_speak_and_a_failure_can_be_read_whole(pair, open_host):
    pair.site.set("speech-engines", speech_whisper="", speech_voices="en_US-amy-low")
    pair.plan(pair.unbound_session("Two players"), gated=True)
    page = open_host(pair.dsh, "Two players")
    in_host = page.locator("rabisite-speaker").first
    in_tab = page.frame_locator("iframe[src*='/panel/']").locator("rabisite-speaker").first
    in_host.get_by_role("button", name="Read aloud").click()
    expect(in_host.get_by_role("status")).to_contain_text("“rabisite install-speech”")
    expect(in_host.get_by_role("status")).to_be_in_viewport(ratio=1)
    assert in_host.get_by_role("status").bounding_box()["width"] > 200
    long = sounds.tone(40)
    page.context.route("**/rabiroute/speech", lambda route: route.fulfill(body=long, content_type="audio/wav"))
    for starts, stops in ((in_host, in_tab), (in_tab, in_host), (in_host, in_tab)):
        starts.get_by_role("button").click()
        expect_playing(starts)
        expect(starts.get_by_role("button")).to_have_accessible_name("Pause")
        expect(stops.get_by_role("button")).not_to_have_accessible_name("Pause")
