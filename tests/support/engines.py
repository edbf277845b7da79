"""Fixtures for tests of the real speech engines."""

import re

import pytest

from tests.support import sounds
from tests.support.commands import run_command
from tests.support.served import ServedSite

MODELS = {"speech_whisper": "openai/whisper-base", "speech_voices": "en_US-ljspeech-medium"}


@pytest.fixture(scope="session")
def downloaded(tmp_path_factory):
    """A data folder after the real command has downloaded the models, and what the command said."""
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
    site = ServedSite(downloaded[0], **MODELS)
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


STORY = """The old house stood at the end of a quiet street. Every morning the children walked past it on their way to
school. Nobody had lived there for many years, and the garden was full of tall grass. One day a young woman opened the
front door and began to clean the windows. She painted the walls and planted flowers along the path. Soon the people
of the town came to help her. They brought bread and coffee, and they worked together until the evening. By the end of
the summer the house looked new again. Now there is always a light in the kitchen, and the children stop to say good
morning.""".replace("\n", " ")
