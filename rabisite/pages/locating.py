"""Bringing forward the window of the agent that sent a message: `/rabiroute/locate-agent`."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import translation
from django.utils.translation import gettext as _

from rabisite import manager
from rabisite.agents.dsh import BridgeLink
from rabisite.manager import ManagerError, wire
from rabisite.runtime import cleaning, preferences, replies, tasks

_ADAPTERS = ("codex", "dsh")
_BODY_LIMIT = 64 * 1024


class LocateCall(wire.Wire, frozen=True):
    agent_adapter: str = ""
    thread_id: str = ""
    language: str = ""


async def locate(wanted: LocateCall) -> dict[str, Any]:
    adapter, thread_id = cleaning.narrow(wanted.agent_adapter).lower(), cleaning.identifier(wanted.thread_id)
    if not adapter:
        return _failure("no-adapter", _("The message does not say which kind of agent sent it."))
    if not 0 < len(thread_id) <= wire.ID_LIMIT:
        return _failure("no-thread", _("The message names no usable session id."))
    if adapter not in _ADAPTERS:
        return _failure("unsupported-adapter", _("The Manager can open only Codex and DSH sessions."))
    try:
        api = await manager.open_api(to_write=True)
    except ManagerError as error:
        return _failure("connection-not-ready", str(error.problem), uncertain=False)
    outcome = await tasks.finish(api.act_on_thread(adapter, "open", {"threadId": thread_id}))
    if outcome.state != "done" or outcome.reply is None:
        uncertain = outcome.state == "uncertain"
        reason = "write-outcome-uncertain" if uncertain else "manager-rejected"
        return _failure(reason, str(outcome.problem), uncertain=uncertain)
    fields = outcome.reply.fields
    data = fields["data"] if isinstance(fields.get("data"), dict) else fields
    title = data["thread"].get("title") if isinstance(data.get("thread"), dict) else ""
    named = {"owner": str(data.get("owner") or ""), "title": str(title or "")}
    return {"ok": True, "reason": "opened", "agentAdapter": adapter, "threadId": thread_id} | named


async def for_host(link: BridgeLink, wanted: LocateCall) -> dict[str, Any]:
    with translation.override(preferences.language_of(wanted.language) or "en"):
        return await locate(wanted)


@replies.in_english
async def route(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return replies.wrong_method("POST")
    body, query = request.body, request.GET
    try:
        given = manager.parse_json(body.strip() or b"{}") if len(body) <= _BODY_LIMIT else None
    except ManagerError:
        given = None
    if isinstance(given, dict):
        values = (given.get(name) or query.get(name) for name in ("agentAdapter", "threadId"))
        data = await locate(LocateCall(*(value if isinstance(value, str) else "" for value in values)))
    else:
        data = _failure("bad-request", "The body must be one JSON object of at most 64 KiB.")
    return replies.json({"code": 0, "data": data})


def _failure(reason: str, message: str, **more: bool) -> dict[str, Any]:
    return {"ok": False, "reason": reason, "message": message, **more}
