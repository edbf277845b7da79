"""One question to an OpenAI-compatible endpoint: bounded in size, never redirected, never repeated."""

import contextlib
from typing import Any

import httpx

from rabisite import manager
from rabisite.access.policy import MIB
from rabisite.runtime import outbound
from recap import config
from recap.answers import ModelAnswer
from recap.errors import RecapError, RecapFault
from recap.wording import RecapPrompt

_BODY_LIMIT = 2 * MIB
_FINISHES = {"length": "max-tokens", "tool_calls": "tool-calls"}
_OVERFLOW = ("context_size", "context_length", "context length", "context window", "too many tokens", "is too long")


async def ask(question: RecapPrompt, tokens: int) -> ModelAnswer:
    messages = [{"role": "system", "content": question.system}, {"role": "user", "content": question.text}]
    body: dict[str, Any] = {"messages": messages}
    for name, option in (("model", config.MODEL), ("reasoning_effort", config.EFFORT)):
        if option.get():
            body[name] = option.get()
    if config.TEMPERATURE.get():
        body["temperature"] = float(config.TEMPERATURE.get())
    status, reply = await _post(body | {"max_tokens": tokens})
    if status == 400 and "max_completion_tokens" in _complaint(reply):  # OpenAI's reasoning models want this name.
        status, reply = await _post(body | {"max_completion_tokens": tokens})
    if status != 200:
        raise _refusal(status, reply)
    match reply:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            finish = str(choice.get("finish_reason") or "stop")
            return ModelAnswer(_text(message.get("content")), _FINISHES.get(finish, finish))
        case {"error": _}:
            raise _refusal(status, reply)
    raise RecapError(RecapFault.GARBAGE)


async def _post(body: dict[str, Any]) -> tuple[int, Any]:
    url, key = config.ENDPOINT.get() + "/chat/completions", config.KEY.get()
    headers = {"Accept-Encoding": "identity"} | ({"Authorization": f"Bearer {key}"} if key else {})
    received = bytearray()
    try:
        async with (
            await outbound.client_for(url) as client,
            client.stream("POST", url, json=body, headers=headers) as response,
        ):
            async for chunk in response.aiter_raw():
                received += chunk
                if len(received) > _BODY_LIMIT:
                    raise RecapError(RecapFault.GARBAGE)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise RecapError(RecapFault.UNREACHABLE, type(error).__name__) from None
    with contextlib.suppress(manager.ManagerError):
        return response.status_code, manager.parse_json(bytes(received))
    return response.status_code, None


def _text(content: Any) -> str:
    if isinstance(content, list):
        parts = (each for each in content if isinstance(each, dict) and each.get("type") == "text")
        return " ".join(_text(each.get("text")) for each in parts)
    return content if isinstance(content, str) else ""


def _complaint(reply: Any) -> str:
    match reply:
        case {"error": {"message": str(message)}} | {"error": str(message)} | {"message": str(message)}:
            return message.replace(key, manager.HIDDEN) if (key := config.KEY.get()) else message
    return ""


def _refusal(status: int, reply: Any) -> RecapError:
    if status == 429:
        return RecapError(RecapFault.RATE_LIMIT)
    if status in (401, 403):
        return RecapError(RecapFault.DENIED)  # Its message may quote a part of the key.
    if status == 413 or any(words in str(reply).lower() for words in _OVERFLOW):
        return RecapError(RecapFault.OVERFLOW)
    return RecapError(RecapFault.REFUSED, f"HTTP {status} {_complaint(reply)}")
