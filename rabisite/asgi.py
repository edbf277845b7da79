"""The site as one ASGI application: the guard, then the few routes that bypass Django, then Django."""

import os
from typing import Any

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "rabisite.settings")
_django: Any = get_asgi_application()

from plans.consumers import PageConsumer
from plans.panel import live_updates
from plans.routes import ROUTES
from rabisite.access import proofs
from rabisite.access.guard import Guard
from rabisite.access.policy import BRIDGE_PATH, RECAP_PATH, Exposure
from rabisite.agents.dsh import BridgeConsumer
from rabisite.builtin import events
from rabisite.clients.proofs import PATH as PROOF_PATH
from rabisite.pages import locating
from rabisite.runtime import outages, rawhttp
from rabisite.runtime.rawhttp import App, Receive, Scope, Send
from rabisite.tools import routes as agent
from recap import api as recap_api
from recap import other_profiles
from speech import routes as speech


async def _healthz(scope: Scope, receive: Receive, send: Send) -> None:
    if outages.has_met_damage():
        await rawhttp.reply(send, 503, f"{outages.DAMAGED}\n".encode(), b"text/plain")
        return
    await rawhttp.reply(send, 200, b"ok\n", b"text/plain")


async def _builtin_events(scope: Scope, receive: Receive, send: Send) -> None:
    app = events.stream if events.is_served(scope["method"]) else _django
    await app(scope, receive, send)


async def _panel(scope: Scope, receive: Receive, send: Send) -> None:
    app = live_updates.route if live_updates.is_asked_for(scope) else _django
    await app(scope, receive, send)


HTTP_ROUTES: dict[str, App] = {
    "/healthz": _healthz,
    PROOF_PATH: proofs.route,
    events.PATH: _builtin_events,
    live_updates.PATH: _panel,
    "/rabiroute/locate-agent": locating.route,
    RECAP_PATH: recap_api.route,
    other_profiles.PATH: other_profiles.route,
    **ROUTES,
    **agent.ROUTES,
    **speech.ROUTES,
}
SCREENS = {RECAP_PATH: recap_api.screen} | {path: route.screen for path, route in speech.ROUTES.items()}
SOCKET_ROUTES: dict[str, Any] = {"/ws/events/": PageConsumer.as_asgi(), BRIDGE_PATH: BridgeConsumer.as_asgi()}


async def _route(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "http":
        await HTTP_ROUTES.get(scope["path"], _django)(scope, receive, send)
    elif consumer := SOCKET_ROUTES.get(scope["path"]):
        await consumer(scope, receive, send)
    else:
        await send({"type": "websocket.close"})


def guarded(exposure: Exposure) -> Guard:
    return Guard(_route, exposure, SCREENS)


application = guarded(Exposure.from_environment())
