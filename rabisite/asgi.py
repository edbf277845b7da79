"""The site as one ASGI application: the guard, and then Django."""

import contextlib
import os
from typing import Any

from django.core.asgi import get_asgi_application
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpResponse
from django.urls import resolve

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "rabisite.settings")
_django: Any = get_asgi_application()

from plans.consumers import PageConsumer
from plans.panel import live_updates
from rabisite.access.guard import Guard
from rabisite.access.policy import BRIDGE_PATH, RECAP_PATH, Exposure
from rabisite.agents.dsh import BridgeConsumer
from rabisite.builtin import events
from rabisite.runtime import replies, tasks
from rabisite.runtime.rawhttp import Receive, Scope, Send
from recap import api as recap_api
from speech import routes as speech

# These views are called without Django's handler and middleware.
_SHORTCUT_PATHS = (
    # The benchmarks of the panel and of hooks would miss their targets otherwise.
    "/rabiroute/plan-panel",
    "/agent/proof",
    "/agent/hook",
    # Django's handler keeps a thread for each open request, and every terminal has one of these.
    "/agent/listen",
    # The guard cancels a stream when its caller's sign-in ends, and Django's handler would leave the view running.
    "/rabiroute/plan-events",
)
_SHORTCUTS: dict[str, replies.View] = {path: resolve(path).func for path in _SHORTCUT_PATHS}
SCREENS = {RECAP_PATH: recap_api.screen} | {path: route.screen for path, route in speech.ROUTES.items()}
SOCKET_ROUTES: dict[str, Any] = {"/ws/events/": PageConsumer.as_asgi(), BRIDGE_PATH: BridgeConsumer.as_asgi()}


def _shortcut_for(scope: Scope) -> replies.View | None:
    if scope["path"] == live_updates.PATH and live_updates.is_asked_for(scope):
        return live_updates.fragment
    if scope["path"] == events.PATH and events.is_served(scope["method"]):
        return events.stream
    return _SHORTCUTS.get(scope["path"])


async def _call_directly(view: replies.View, scope: Scope, receive: Receive, send: Send) -> None:
    async def answer(request: ASGIRequest) -> None:
        response = await view(request)
        response.setdefault("Cache-Control", "no-store")
        if isinstance(response, HttpResponse):
            response["Content-Length"] = len(response.content)
        await _django.send_response(response, send)

    with contextlib.suppress(RequestAborted), await _django.read_body(receive) as body:
        await tasks.race(answer(ASGIRequest(scope, body)), _django.listen_for_disconnect(receive))


async def _route(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "http":
        if view := _shortcut_for(scope):
            await _call_directly(view, scope, receive, send)
        else:
            await _django(scope, receive, send)
    elif consumer := SOCKET_ROUTES.get(scope["path"]):
        await consumer(scope, receive, send)
    else:
        await send({"type": "websocket.close"})


def guarded(exposure: Exposure) -> Guard:
    return Guard(_route, exposure, SCREENS)


application = guarded(Exposure.from_environment())
