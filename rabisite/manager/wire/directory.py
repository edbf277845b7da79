"""Personas, their routes, and the sessions bound to them."""

from rabisite.manager.wire.base import Id, Wire


class PersonaRoute(Wire, frozen=True):
    route_id: Id
    enabled: bool = True


class Persona(Wire, frozen=True):
    persona_id: Id
    name: str = ""
    routes: tuple[PersonaRoute, ...] = ()


class Monitor(Wire, frozen=True):
    monitor_thread_cwd: str = ""
    monitor_project_path: str = ""


class Route(Wire, frozen=True):
    id: Id
    enabled: bool = True
    agent_role_id: str = ""
    agent_adapters: tuple[str, ...] = ()
    agent_states: dict[str, Monitor] = {}

    @property
    def workspaces(self) -> list[str]:
        monitors = (self.agent_states.get(adapter, Monitor()) for adapter in self.agent_adapters)
        return list(filter(None, (each.monitor_thread_cwd or each.monitor_project_path for each in monitors)))


class SessionBinding(Wire, frozen=True):
    session_id: Id
    role_id: Id
    cwd: str = ""


class AgentState(Wire, frozen=True):
    agent_status: str = "unknown"  # working, idle or unknown
    session_status: str = "unknown"


class PlanAgents(Wire, frozen=True):
    plan_id: str = ""
    task_agent: AgentState = AgentState()
    secretary_agent: AgentState = AgentState()


class Thread(Wire, frozen=True):
    """A host's session, as a Manager relays it."""

    id: Id
    title: str = ""
    cwd: str = ""
    updated_at: str = ""
    archived: bool = False
    active: bool = False


class Skill(Wire, frozen=True):
    """A list leaves `content` out."""

    id: Id
    title: str = ""
    summary: str = ""
    status: str = ""
    keywords: tuple[str, ...] = ()
    content: str = ""
