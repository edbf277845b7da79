"""Made-up audio, and the stand-in Manager's speech."""

import base64
import io
import math
import wave
from array import array

from tests.support.wire_server import Response

MICROPHONE = {"chunkMs": 100, "preRollMs": 300, "recordThreshold": 0.01, "transcribeThreshold": 0.015, "inputGain": 1}
MICROPHONE |= {"silenceMs": 500, "minUtteranceMs": 300, "maxUtteranceMs": 60_000, "adaptiveThreshold": False}
MICROPHONE |= {"autoSubmit": True, "suppressDuringPlayback": True, "asrModel": "live/model", "language": "de"}


def wav(samples, rate=16_000, channels=1):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((channels, 2, rate, 0, "NONE", ""))
        writer.writeframes(array("h", (each for each in samples for _ in range(channels))).tobytes())
    return file.getvalue()


def samples_of(content):
    """Those of a mono file, and its rate."""
    with wave.open(io.BytesIO(content)) as reader:
        return list(array("h", reader.readframes(reader.getnframes()))), reader.getframerate()


def tone(seconds, then_silent=0):
    """It warbles, because the browser filters a steady one out as noise."""
    times = (step / 16_000 for step in range(int(16_000 * seconds)))
    sound = [int(12_000 * math.sin(2000 * each + 40 * math.sin(25 * each))) for each in times]
    return wav(sound + [0] * int(16_000 * then_silent))


def recording(content, **more):
    return {"sessionId": "s", "mimeType": "audio/wav", "audio": base64.b64encode(content).decode()} | more


class Speech:
    def __init__(self):
        providers = {
            "tts": [{"id": "voice", "enabled": True, "model": "demo"}],
            "asr": [{"id": "ear", "model": "small"}],
        }
        self.status = {"state": "online", "defaults": {"tts": "voice", "asr": "ear"}, "providers": providers}
        self.microphone, self.playing = dict(MICROPHONE), None
        self.tts = lambda request: Response(tone(2), headers={"Content-Type": "audio/wav"})
        self.asr = lambda request: Response({"text": " Ship it. "})

    def route(self, part, request):
        read = {"status": self.status, "microphone/status": {"config": self.microphone}}
        read["playback/status"] = {"current": self.playing}
        return Response({"code": 0, "data": read[part]}) if part in read else getattr(self, part)(request)
