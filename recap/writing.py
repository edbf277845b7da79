"""Having the chosen model write one recap."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError

from rabisite.agents.dsh import BridgeCaller, bridge_with_models
from rabisite.sessions.conversation import ModelRoute
from rabisite.sessions.models import Session
from recap import answers, config, endpoint
from recap.answers import ModelAnswer
from recap.errors import RecapError, RecapFault
from recap.wording import RecapPrompt

Ask = Callable[[RecapPrompt, int], Awaitable[ModelAnswer]]

_LEAST_RETRY = 2048  # tokens
_HOST_CODES = {
    "RATE_LIMIT": RecapFault.RATE_LIMIT,
    "QUOTA": RecapFault.RATE_LIMIT,
    "CONTEXT_WINDOW_EXCEEDED": RecapFault.OVERFLOW,
    "EMPTY_RESPONSE": RecapFault.SILENCE,
    "AUTH": RecapFault.DENIED,
    "INVALID_CREDENTIAL": RecapFault.DENIED,
}


async def write(session: Session, last_used: ModelRoute | None, question: RecapPrompt) -> str:
    route = chosen_route(last_used)
    if route is None:
        return await write_with(endpoint.ask, question)
    bridge = await bridge_with_models(session)
    if bridge is None:
        raise RecapError(RecapFault.NO_MODEL)
    return await write_with(partial(_through_host, bridge, session, route), question)


async def write_with(ask: Ask, question: RecapPrompt) -> str:
    tokens = config.TOKENS.get()
    try:
        return await _attempt(ask, question, tokens)
    except RecapError as failure:
        if failure.fault != RecapFault.BUDGET or tokens >= config.TOKEN_LIMIT:
            raise
    return await _attempt(ask, question, min(config.TOKEN_LIMIT, max(_LEAST_RETRY, 4 * tokens)))


def chosen_route(last_used: ModelRoute | None) -> ModelRoute | None:
    """Which of the host's models writes it. None means the site's own endpoint."""
    try:  # The environment and admin set these one at a time.
        config.check_model({each.name: each.get() for each in (config.PROVIDER, config.MODEL, config.ENDPOINT)})
    except ValidationError as error:
        raise RecapError(RecapFault.SETTINGS, error.messages[0]) from None
    if config.ENDPOINT.get():
        return None
    route = ModelRoute(config.PROVIDER.get(), config.MODEL.get()) if config.PROVIDER.get() else last_used
    if route is None:
        raise RecapError(RecapFault.NO_MODEL)
    return route


async def _attempt(ask: Ask, question: RecapPrompt, tokens: int) -> str:
    try:
        async with asyncio.timeout(config.TIMEOUT.get() / 1000):
            answer = await ask(question, tokens)
    except TimeoutError:
        raise RecapError(RecapFault.TIMEOUT) from None
    answers.refuse_an_echo(answer.text, f"{question.system} {question.text}")
    recap = answers.recap_of(answer, config.CHARACTERS.get(), config.stop_sequences())
    answers.refuse_garbage(recap)
    return recap


async def _through_host(
    bridge: BridgeCaller, session: Session, route: ModelRoute, question: RecapPrompt, tokens: int
) -> ModelAnswer:
    asked = model_call(session.session_id, route, question, tokens)
    return checked(await bridge.call("model", asked, ModelAnswer, config.TIMEOUT.get() / 1000 + 1))


def model_call(session_id: str, route: ModelRoute, question: RecapPrompt, tokens: int) -> dict[str, Any]:
    # No stop sequences: some of the host's adapters refuse them, so they are applied to the answer.
    asked: dict[str, Any] = {"sessionId": session_id, "provider": route.provider, "model": route.model}
    asked |= {"system": question.system, "text": question.text, "maxTokens": tokens}
    if config.EFFORT.get():
        asked["reasoningEffort"] = config.EFFORT.get()
    if config.TEMPERATURE.get():
        asked["temperature"] = float(config.TEMPERATURE.get())
    return asked


def checked(answer: ModelAnswer) -> ModelAnswer:
    if answer.code in _HOST_CODES:
        raise RecapError(_HOST_CODES[answer.code])
    return answer
