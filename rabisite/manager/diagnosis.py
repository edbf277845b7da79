"""The connection test of the settings page and of `rabisite doctor`."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from rabisite.manager import discovery
from rabisite.manager.api import Api
from rabisite.manager.client import Budgets, Connection, Target, connect
from rabisite.manager.errors import Cause, ManagerError, Problem
from rabisite.manager.events import ManagerEvent, follow_events
from rabisite.runtime import address
from rabisite.runtime.offloading import in_thread


@dataclass(frozen=True)
class Finding:
    state: str  # ok, warning or failed
    text: str
    can_start: bool = False  # Rabi is stopped, and its Host can start it.


class _Opened(Exception):
    pass


async def diagnose(target: Target, budgets: Budgets) -> list[Finding]:
    """Each check in the order in which the site depends on it, up to the first that fails."""
    if target.kind == "address" and address.leads_here(target.value):
        return [Finding("failed", _("This is rabisite's own address. Enter Rabi's, or choose the built-in Manager."))]
    findings = []
    try:
        connection = await connect(target, budgets)
        text = _("Reached Manager %(version)s at %(origin)s.")
        origin = target.value if target.is_in_process else connection.origin
        findings.append(Finding("ok", text % {"version": connection.identity.version, "origin": origin}))
        api = Api(connection)
        personas = await api.personas()
        counts = {
            "personas": len(personas),
            "plans": sum([(await api.summaries(each.persona_id, limit=1)).total for each in personas]),
            "sessions": len(await api.session_bindings()),
        }
        text = _("Personas: %(personas)s. Plans: %(plans)s. Sessions bound to a persona: %(sessions)s.")
        findings.append(Finding("ok", text % counts))
    except ManagerError as error:
        return [*findings, Finding("failed", str(error.problem), error.problem.cause == Cause.HOST_FAILED)]
    return [*findings, await _events(connection)]


async def start_host(target: Target, budgets: Budgets) -> list[Finding]:
    """Start Rabi, if its Host says that it is stopped. That it was asked to does not mean that it is ready."""
    try:
        await discovery.discover(target.value, budgets.host)
    except ManagerError as error:
        if error.problem.cause == Cause.HOST_FAILED:
            return [await _started(target)]
    return await diagnose(target, budgets)


async def _started(target: Target) -> Finding:
    try:
        await in_thread(discovery.start, target.value)
    except ManagerError as error:
        return Finding("failed", str(error.problem))
    return Finding("warning", _("Rabi's Host was asked to start. Test the connection in a moment."))


async def _events(connection: Connection) -> Finding:
    def stop(event: ManagerEvent) -> None:
        raise _Opened

    problem = Problem(Cause.NO_EVENTS)
    try:
        await follow_events(connection, stop)
    except _Opened:
        if connection.identity.sends_plan_events:
            return Finding("ok", _("Changes arrive as events."))
        return Finding("warning", _("Rabi's file watcher is off, so open pages ask for changes every few seconds."))
    except ManagerError as error:
        problem = error.problem
    return Finding("warning", f"{problem} " + _("Open pages ask for changes every few seconds."))
