"""`/recap` in a profile of DSH that has no bridge. Its sessions are not in the catalogue, so nothing is stored.

The command posts the end of its conversation. It gets the recap, or a call to make of the host's model. It then posts
everything again, with that model's answer added.
"""

from typing import Any

import msgspec
from django.utils import translation

from rabisite import manager
from rabisite.access import callers
from rabisite.agents import dsh
from rabisite.manager import wire
from rabisite.runtime import db, preferences, rawhttp
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.rawhttp import Receive, Scope, Send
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


async def route(scope: Scope, receive: Receive, send: Send) -> None:
    """Only for this machine's own token, since it may spend the owner's model."""
    if callers.of(scope).name != callers.THIS_MACHINE:
        await rawhttp.reply_json(send, 403, {"code": -1, "message": "This needs the data folder's own token."})
        return
    try:
        call = msgspec.convert(manager.parse_json(await rawhttp.body(receive)), CommandCall)
    except (manager.ManagerError, msgspec.ValidationError) as error:
        await rawhttp.reply_json(send, 400, {"code": -1, "message": str(error)})
        return
    with translation.override(preferences.language_of(call.language) or "en"):
        try:
            result: dict[str, Any] = {"ok": True, "text": await _write(call)}
        except _ModelNeeded as needed:
            result = {"modelCall": needed.call, "timeoutMs": config.TIMEOUT.get()}
        except RecapError as failure:
            result = {"ok": False, "text": str(failure)}
    await rawhttp.reply_json(send, 200, result)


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
