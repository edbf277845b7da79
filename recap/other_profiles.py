"""`/recap` in a profile of DSH that has no bridge. Its sessions are not in the catalogue, so nothing is stored.

The command posts the end of its conversation. It gets the recap, or a call to make of the host's model. It then posts
everything again, with that model's answer added.
"""

from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse
from django.utils import translation

from rabisite import manager
from rabisite.access import callers
from rabisite.agents import dsh
from rabisite.manager import wire
from rabisite.runtime import db, preferences, replies
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import folding
from rabisite.sessions.conversation import Excerpt
from recap import config, digests, endpoint, wording, writing
from recap.answers import ModelAnswer
from recap.errors import RecapError, RecapFault
from recap.window import Window
from recap.wording import RecapPrompt

PATH = "/agent/recap"


class CommandCall(wire.Wire, frozen=True):
    session_id: wire.Id
    excerpt: Excerpt
    answers: tuple[ModelAnswer, ...] = ()
    language: str = ""


class _ModelNeeded(Exception):
    def __init__(self, call: dict[str, Any]) -> None:
        self.call = call


async def route(request: HttpRequest) -> HttpResponse:
    """Only for this machine's own token, since it may spend the owner's model."""
    if callers.of_request(request).name != callers.THIS_MACHINE:
        return replies.failure(403, "This needs the data folder's own token.")
    try:
        call = msgspec.convert(manager.parse_json(request.body), CommandCall)
    except (manager.ManagerError, msgspec.ValidationError) as error:
        return replies.failure(400, str(error))
    with translation.override(preferences.language_of(call.language) or "en"):
        try:
            result: dict[str, Any] = {"ok": True, "text": await _write(call)}
        except _ModelNeeded as needed:
            result = {"modelCall": needed.call, "timeoutMs": config.TIMEOUT.get()}
        except RecapError as failure:
            result = {"ok": False, "text": str(failure)}
    return replies.json(result)


async def _write(call: CommandCall) -> str:
    latest = folding.fold(call.excerpt.messages, dsh.QUESTION_TOOL)[-config.MESSAGES.get() :]
    window = await in_thread(Window.of, msgspec.structs.replace(call.excerpt, messages=latest))
    if window.is_empty:
        raise RecapError(RecapFault.EMPTY)
    question = await db.read(lambda: wording.question(window, digests.plan_line(call.session_id)))
    model = writing.chosen_route(call.excerpt.route)
    if model is None:
        return await writing.write_with(endpoint.ask, question)
    answers = list(call.answers)

    async def ask(asked: RecapPrompt, tokens: int) -> ModelAnswer:
        if not answers:
            raise _ModelNeeded(writing.model_call(call.session_id, model, asked, tokens))
        return writing.checked(answers.pop(0))

    return await writing.write_with(ask, question)
