"""Fixtures for tests of the real speech engines."""

import re

import pytest

from tests.support import sounds
from tests.support.site import Site, run_command

MODELS = {"speech_whisper": "openai/whisper-base", "speech_voices": "en_US-ljspeech-medium"}


def need_engines():
    from speech.engines import installed

    if not installed.has_engines():
        pytest.skip('The speech engines are not installed: pip install -e ".[speech]"')


@pytest.fixture(scope="session")
def downloaded(tmp_path_factory):
    """A data folder after the real command has downloaded the models, and what the command said."""
    need_engines()
    folder = tmp_path_factory.mktemp("engines") / "data"
    done = run_command(folder, "install-speech", seconds=900, **MODELS)
    if "Hugging Face, or its mirror" in done.stdout:
        pytest.skip(done.stdout)
    assert done.returncode == 0, done
    return folder, done.stdout


@pytest.fixture(scope="session")
def own_models(downloaded):
    """Settings that name those models as files of the user's."""
    folder = downloaded[0] / "models"
    return {"speech_whisper": folder / "openai-whisper-base", "speech_voices": folder}


@pytest.fixture(scope="module")
def speaking(downloaded):
    site = Site(downloaded[0], **MODELS)
    yield site
    site.stop()
    assert site.errors() == ""


def say(site, text):
    response = site.http.post("/rabiroute/speech", json={"sessionId": "s", "text": text}, timeout=300)
    return response.content if response.headers["Content-Type"] == "audio/wav" else response.json()


def padded(content):
    samples, rate = sounds.samples_of(content)
    return sounds.wav([0] * (rate // 2) + samples + [0] * 3 * rate, rate)


def words(text):
    return re.findall(r"[a-z']+", text.lower())
