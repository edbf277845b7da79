"""The Manager's speech routes. None of them changes anything, so no outcome is uncertain."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from django.utils.translation import get_language

from rabisite.manager import decoding, transport
from rabisite.manager.client import Connection
from rabisite.manager.errors import Cause, ManagerError
from rabisite.manager.transport import Reply
from rabisite.manager.wire.base import Wire

Direction = Literal["tts", "asr"]


class Provider(Wire, frozen=True):
    id: str
    enabled: bool = True
    model: str = ""


class SpeechStatus(Wire, frozen=True):
    state: str
    defaults: dict[str, str] = {}
    providers: dict[str, tuple[Provider, ...]] = {}
    error: str = ""

    def default_model(self, direction: Direction) -> str:
        """Empty if the default provider is missing, switched off, or has no model."""
        chosen = (each for each in self.providers.get(direction, ()) if each.id == self.defaults.get(direction))
        return next((f"{each.id}/{each.model}" for each in chosen if each.enabled and each.model), "")


@dataclass(frozen=True)
class Speech:
    connection: Connection

    async def status(self) -> SpeechStatus:
        return decoding.require(await self._data("status"), SpeechStatus)

    async def microphone(self) -> dict[str, Any]:
        match await self._data("microphone/status"):
            case {"config": dict(config)}:
                return config
        raise ManagerError(Cause.BAD_SHAPE)

    async def is_playing(self) -> bool:
        data = await self._data("playback/status")
        return isinstance(data, dict) and bool(data.get("current"))

    async def synthesize(self, text: str, model: str, session_id: str) -> Reply:
        body = {"input": text, "model": model, "play": False, "responseFormat": "wav", "sessionId": session_id}
        return await self._post("tts", json=body)

    async def transcribe(self, audio: bytes, media_type: str, fields: Mapping[str, str]) -> Reply:
        file = ("answer.wav" if "wav" in media_type else "answer.webm", audio, media_type)
        given = {name: value for name, value in fields.items() if value}
        return await self._post("asr", files={"file": file}, data=given | {"response_format": "json"})

    async def _data(self, part: str) -> Any:
        return (await self.connection.get(f"/api/speech/{part}", headers=_in_readers_language())).data

    async def _post(self, part: str, **request: Any) -> Reply:
        connection = self.connection
        headers = {**_in_readers_language(), **connection.identity.write_headers}
        url = f"{connection.origin}/api/speech/{part}"
        return await transport.exchange("POST", url, connection.remaining, headers=headers, **request)


def _in_readers_language() -> dict[str, str]:
    return {"Accept-Language": get_language() or "en"}
