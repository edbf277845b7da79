"""The speech routes, on the stand-in Manager."""

import threading

import httpx
import pytest

from tests.support import sounds
from tests.support.bridge import install
from tests.support.sounds import recording
from tests.support.waiting import until
from tests.support.wire_server import HANG_UP, Response, drip

SPEAK, LISTEN = "/rabiroute/speech", "/rabiroute/speech/asr"
SAID = {"sessionId": "s", "text": "Hello."}
TONE = sounds.tone(0.2)


@pytest.fixture
def http(site, rabi):
    yield site.connect(rabi).http
    site.set("speech", speech_language="", speech_timeout_ms="")


def failure(response):
    assert response.json()["ok"] is False
    return response.status_code, response.json()["reason"], response.json()["message"]


def test_it_reads_with_the_default_voice_and_plays_nothing_on_the_manager(http, rabi):
    response = http.post(SPEAK, json=SAID)
    assert (response.headers["Content-Type"], response.content) == ("audio/wav", sounds.tone(2))
    [sent] = rabi.seen("POST", "/tts")
    assert sent.body == {
        "input": "Hello.",
        "model": "voice/demo",
        "play": False,
        "responseFormat": "wav",
        "sessionId": "s",
    }


@pytest.mark.parametrize(
    ("typed", "automatic", "model", "language"),
    [
        ("", False, "ear/small", "fr"),
        ("ZH", False, "ear/small", "zh"),
        ("auto", False, "ear/small", None),
        ("zh", True, "live/model", "de"),
    ],
)
def test_it_transcribes_in_the_users_language(site, http, rabi, typed, automatic, model, language):
    site.set("speech", speech_language=typed)
    response = http.post(
        LISTEN, json=recording(TONE, automatic=automatic), headers={"Accept-Language": "fr-CH,en;q=0.8"}
    )
    [sent] = (each.content for each in rabi.seen("POST", "/asr"))
    assert (response.json(), TONE in sent, f"\r\n{model}\r\n".encode() in sent) == (
        {"ok": True, "text": "Ship it."},
        True,
        True,
    )
    assert f'"language"\r\n\r\n{language}\r\n'.encode() in sent if language else b'"language"' not in sent


def test_it_passes_on_the_microphone_settings(http, rabi):
    rabi.speech.playing = {"id": "1"}
    assert http.get(LISTEN).json() == {"ok": True, "config": sounds.MICROPHONE, "playbackActive": True}


@pytest.mark.parametrize(
    ("method", "path", "request_", "status", "words"),
    [
        ("GET", SPEAK, {}, 405, "POST"),
        ("POST", SPEAK, {"json": SAID, "headers": {"Origin": "http://127.0.0.1:1"}}, 403, "another site"),
        ("POST", SPEAK, {"data": SAID}, 415, "application/json"),
        ("POST", SPEAK, {"json": SAID | {"text": "x" * 70_000}}, 413, "10,000"),
        ("POST", SPEAK, {"content": b"{", "headers": {"Content-Type": "application/json"}}, 400, "JSON"),
        ("POST", SPEAK, {"json": SAID | {"text": "🎉" * 5001}}, 200, "10,000"),
        ("POST", SPEAK, {"json": SAID | {"text": " \n"}}, 200, "nothing to read"),
        ("POST", SPEAK, {"json": {"text": "Hello."}}, 200, "sessionId"),
        ("POST", f"{SPEAK}/pieces", {"json": {"text": "```\ncode\n```"}}, 200, "nothing to read"),
        ("POST", f"{SPEAK}/pieces", {"json": {"text": "A word. " * 1300}}, 200, "10,000"),
        ("POST", f"{SPEAK}/pieces", {"json": {"text": "x" * 200_000}}, 413, "192 KiB"),
        ("POST", LISTEN, {"json": recording(TONE, mimeType="text/plain")}, 200, "mimeType"),
        ("POST", LISTEN, {"json": recording(TONE, audio="音频")}, 200, "base64"),
        ("POST", LISTEN, {"json": recording(b"")}, 200, "empty"),
        ("POST", LISTEN, {"json": recording(b"%PDF-1.7")}, 200, "not WAV"),
        ("POST", LISTEN, {"json": recording(TONE[:1000])}, 200, "cut off"),
        ("POST", LISTEN, {"json": recording(TONE + bytes(2**21))}, 200, "2 MiB"),
        ("POST", LISTEN, {"json": recording(bytes(2**22)), "headers": {"Accept-Language": "zh"}}, 413, "超过了 2 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_named_and_reaches_no_manager(http, rabi, method, path, request_, status, words):
    code, reason, message = failure(http.request(method, path, **request_))
    assert (code, reason, words in message) == (status, "bad-request", True)
    assert [each for each in rabi.requests if "speech" in each.path] == []


def test_silence_and_a_blank_transcript_are_empty(http, rabi):
    rabi.speech.asr = lambda request: Response({"data": {"text": " "}})
    for content in (sounds.wav([]), sounds.wav([3, -3] * 8000), TONE):
        assert failure(http.post(LISTEN, json=recording(content)))[1] == "empty"
    assert len(rabi.seen("POST", "/asr")) == 1


@pytest.mark.parametrize(
    ("status", "reason", "words"),
    [
        ({"state": "offline", "error": "RabiSpeech is down."}, "offline", "RabiSpeech is down."),
        ({"defaults": {}}, "no-default", "no default"),
        (
            {
                "providers": {
                    kind: [{"id": name, "enabled": False, "model": "m"}]
                    for kind, name in (("tts", "voice"), ("asr", "ear"))
                }
            },
            "no-default",
            "no default",
        ),
        ({"state": None}, "unreachable", "expected fields"),
    ],
)
def test_it_checks_the_state_of_speech_first(http, rabi, status, reason, words):
    rabi.speech.status |= status
    for path, body in ((SPEAK, SAID), (LISTEN, recording(TONE))):
        _, given, message = failure(http.post(path, json=body))
        assert (given, words in message, rabi.seen("POST")) == (reason, True, [])


@pytest.mark.parametrize(
    ("answer", "reason", "words"),
    [
        (lambda: Response({"detail": "No such voice."}, 422), "rejected", "No such voice."),
        (lambda: Response(b"<h1>Bad gateway", 502), "failed", "HTTP 502"),
        (lambda: Response(b"<html>"), "failed", "something that is not"),
        (lambda: Response(TONE + bytes(2**25)), "failed", "32 MiB"),
        (lambda: HANG_UP, "failed", "broke"),
        (lambda: Response(drip()), "failed", "in time"),
    ],
)
def test_a_bad_answer_is_named_and_not_asked_for_again(site, http, rabi, answer, reason, words):
    site.set("speech", speech_timeout_ms=2000 if words == "in time" else "")
    rabi.speech.tts = rabi.speech.asr = lambda request: answer()
    for path, body in ((SPEAK, SAID), (LISTEN, recording(TONE))):
        _, given, message = failure(http.post(path, json=body))
        assert (given, words in message) == (reason, True)
    assert len(rabi.seen("POST")) == 2


def test_something_that_is_no_manager_gets_no_text(http, rabi):
    rabi.fault = lambda request: Response({"hello": 1}) if request.path == "/meta" else None
    assert (failure(http.post(SPEAK, json=SAID))[1], failure(http.get(LISTEN))[1], rabi.seen("POST")) == (
        "unreachable",
        "unreachable",
        [],
    )


def test_disconnecting_ends_the_wait(http, rabi):
    hung_up = threading.Event()
    rabi.speech.tts = lambda request: Response(drip(hung_up))
    with pytest.raises(httpx.ReadTimeout):
        http.post(SPEAK, json=SAID, timeout=1)
    assert until(hung_up.is_set)


@pytest.mark.quick
def test_the_bridges_token_admits_to_speech_and_to_no_page(data, start_site, rabi):
    token = install(data, data.parent / "dsh")
    site = start_site(manager_url=rabi.origin)
    asked = [(LISTEN, token), (LISTEN, "wrong"), ("/settings/", token)]
    assert [site.http.get(path, headers={"Authorization": f"Bearer {its}"}).status_code for path, its in asked] == [
        200,
        401,
        403,
    ]


def test_without_engines_or_models_it_says_how_to_get_them(builtin):
    answers = [
        builtin.http.post(SPEAK, json=SAID),
        builtin.http.post(LISTEN, json=recording(TONE)),
        builtin.http.get(LISTEN),
    ]
    assert [failure(each)[1] for each in answers] == ["offline", "offline", "unreachable"]
    assert all("rabisite install-speech" in failure(each)[2] for each in answers)
    in_chinese = builtin.page("/speech/state/", lang="zh").text("[data-state=offline]")
    assert "rabisite install-speech" in in_chinese
    assert "运行" in in_chinese
    assert builtin.http.post("/speech/state/").status_code == 403


def test_code_does_not_count_against_the_limit(site):
    text = "Here it is.\n```python\n" + "print('never read')\n" * 4000 + "```\nThat is all."
    answer = site.http.post(f"{SPEAK}/pieces", json={"text": text}).json()
    assert answer["pieces"] == ["Here it is.", "That is all."]
