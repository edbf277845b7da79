"""The built-in Manager's real engines."""

import hashlib
import re
import subprocess
import sys

import psutil
import pytest

from tests.support import sounds
from tests.support.commands import run_command
from tests.support.engines import STORY, say, words
from tests.support.environment import environment
from tests.support.sounds import recording
from tests.support.waiting import until
from tests.support.wire_server import Response, WireServer


def hear(site, content, **more):
    answer = site.http.post(
        "/rabiroute/speech/asr", json=recording(content, **more), headers={"Accept-Language": "en"}
    ).json()
    return answer.get("text") or answer["message"]


def distance(said, heard):
    row = list(range(len(heard) + 1))
    for number, word in enumerate(said, 1):
        above, row = row, [number]
        for place, other in enumerate(heard):
            row.append(min(row[-1] + 1, above[place + 1] + 1, above[place] + (word != other)))
    return row[-1]


def engines_of(site):
    return psutil.Process(site.process.pid).children()


@pytest.mark.engines
def test_over_100_words_come_back_with_under_5_percent_errors(speaking, record_property):
    errors = distance(words(STORY), words(hear(speaking, say(speaking, STORY))))
    record_property("word errors", errors)
    assert len(words(STORY)) >= 100
    assert errors < 0.05 * len(words(STORY))
    assert [each.environ()["ORT_DISABLE_TELEMETRY"] for each in engines_of(speaking)] == ["1", "1"]


@pytest.mark.engines
def test_it_hears_stereo_at_48_khz_and_names_what_is_no_speech(speaking):
    samples, rate = sounds.samples_of(say(speaking, "Please open the window in the kitchen."))
    faster = [samples[step * rate // 48_000] for step in range(len(samples) * 48_000 // rate)]
    assert {"window", "kitchen"} <= set(words(hear(speaking, sounds.wav(faster, 48_000, channels=2))))
    assert "No speech was heard" in hear(speaking, sounds.wav([60, -60] * 16_000))
    for content in (b"#EXTM3U\nfile.wav\n", b"OggS and no more"):
        assert "not audio" in hear(speaking, content, mimeType="audio/ogg")
    unknown = speaking.http.post("/api/speech/asr", files={"file": sounds.tone(1)}, data={"language": "xx"})
    assert (unknown.status_code, "“xx”" in unknown.json()["message"]) == (400, True)


@pytest.mark.engines
def test_it_reads_any_text_or_says_why_not(speaking):
    refused = say(speaking, "导出已经修复，测试通过了。")
    assert (refused["cause"], "reads Chinese characters" in refused["message"]) == ("no_voice", True)
    assert "nothing to read" in say(speaking, "... !")["message"]
    samples, rate = sounds.samples_of(say(speaking, "[[ " + "and so on " * 60))
    assert 15 < len(samples) / rate < 90


@pytest.mark.engines
def test_an_engine_comes_back_after_a_crash_and_ends_with_the_site(start_site, own_models):
    site = start_site(**own_models)
    say(site, "One.")
    [engine] = engines_of(site)
    engine.kill()
    until(lambda: engine.status() == psutil.STATUS_ZOMBIE and engine.num_threads() == 1)
    assert say(site, "Two.").startswith(b"RIFF")
    [engine] = engines_of(site)
    site.stop(kill=True)
    until(lambda: not engine.is_running() or engine.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.engines
def test_the_command_names_its_models_and_downloads_nothing_twice(downloaded):
    folder, said = downloaded
    assert "Voices: en_US-ljspeech-medium" in said
    assert list((folder / "models").glob("*.partial")) == []
    with_no_hub = {"speech_hub": "127.0.0.1:1", "speech_voices": "en_US-ljspeech-medium"}
    assert run_command(folder, "install-speech", speech_whisper="openai/whisper-base", **with_no_hub).returncode == 0


@pytest.mark.engines
def test_a_broken_download_goes_on_where_it_stopped(data):
    content, starts, mended = bytes(range(256)) * 100_000, [], []

    def mirror(request):
        if "amy" not in request.path:
            return Response({}, 404)
        body = b"{}" if request.path.endswith(".json") else content
        headers = {"ETag": "v1", "X-Repo-Commit": "0" * 40, "Content-Length": str(len(body))}
        if request.method == "HEAD" or body is not content:
            return Response(body, headers=headers)
        starts.append(start := int(request.headers.get("Range", "bytes=0-")[6:-1]))
        if mended:
            return Response(content[start:], 206, {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"})
        return Response({}, 503) if start else Response(iter([content[:15_000_000]]), headers=headers)

    hub = WireServer(mirror)
    chosen = {"speech_hub": hub.origin, "speech_voices": "en_US-amy-low", "speech_whisper": "some/whisper"}
    run_command(data, "install-speech", **chosen)
    assert list(data.rglob("en_US-amy-low.onnx")) == []
    mended.append(True)
    starts.clear()
    run_command(data, "install-speech", **chosen)
    hub.stop()
    [start] = starts
    assert start > 10_000_000
    assert [each.read_bytes() == content for each in data.rglob("en_US-amy-low.onnx")] == [True]


@pytest.mark.engines
def test_the_settings_page_downloads_from_a_mirror_and_names_what_it_lacks(start_site, own_models):
    folder = own_models["speech_whisper"]

    def mirror(request):
        if request.path.startswith("/api/models/some/whisper/tree"):
            return Response([{"type": "file", "path": each.name, "size": 1, "oid": "0"} for each in folder.iterdir()])
        if not request.path.startswith("/some/whisper/"):
            return Response({}, 404)
        file = folder / request.path.rpartition("/")[2]
        return Response(
            file.read_bytes(),
            headers={"ETag": hashlib.sha256(file.name.encode()).hexdigest(), "X-Repo-Commit": "0" * 40},
        )

    hub = WireServer(mirror)
    site = start_site(speech_hub=hub.origin, speech_whisper="some/whisper", speech_voices="en_US-amy-low")
    assert "<progress" in site.owner.post("/speech/state/").text
    page = until(lambda: (page := site.page("/speech/state/", as_owner=True)).all("#download-speech") and page, 60)
    hub.stop()
    assert page.text(".error") == "en_US-amy-low Hugging Face, or its mirror, does not offer it (HTTP 404)."
    assert "faster-whisper/some-whisper" in page.text("[data-state=online]")
    assert "No speech was heard" in hear(site, sounds.wav([60, -60] * 16_000))


@pytest.mark.engines
def test_a_folder_that_holds_no_model_is_named(data, tmp_path):
    done = run_command(data, "install-speech", speech_whisper=tmp_path, speech_voices=tmp_path)
    assert (done.returncode, "neither model.bin nor config.json" in done.stdout) == (1, True)


def test_without_the_extra_the_command_says_how_to_get_it(data):
    hidden = "import sys; sys.modules['piper'] = None; from rabisite.cli import main; main(['install-speech'])"
    done = subprocess.run([sys.executable, "-c", hidden], env=environment(data), capture_output=True, encoding="utf-8")
    assert done.returncode == 1
    assert re.search(r'pip install .*\[speech(,team)?\]"', done.stderr)
