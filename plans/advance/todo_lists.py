"""A session's own to-do list, in the shape of a plan, so that rules and their limits treat it as one."""

from collections.abc import Collection

from django.db.models import F

from plans.models import PlanBinding, PlanKey, Policy, SessionBinding
from plans.models.advance import TODOS, todos_status
from rabisite.manager import key_of, wire
from rabisite.sessions import catalogue
from rabisite.sessions.models import Session

State = Session.State

_PREFIX = f"{TODOS}:"
_LIMIT = 200


def plan_id_of(session_id: str) -> str:
    return _PREFIX + session_id


def session_id_in(plan_id: str) -> str:
    """Empty for a Manager's plan."""
    return plan_id.removeprefix(_PREFIX) if plan_id.startswith(_PREFIX) else ""


def has_rule(policy: Policy) -> bool:
    return TODOS in policy.by_status and policy.by_status[TODOS].enabled


def sessions_of(policy: Policy, session_ids: Collection[str] | None = None) -> list[Session]:
    """The open sessions of the workspace that have open to-dos. One with a current plan follows that plan's rule."""
    planned = PlanBinding.objects.filter(source=policy.source, is_task=True, is_current=True)
    of_others = SessionBinding.objects.filter(source=policy.source).exclude(role_id=policy.role_id)
    rows = catalogue.rows().filter(workspace__in=policy.places, reported__in=(State.IDLE, State.BUSY, State.WAITING))
    if session_ids is not None:
        rows = rows.filter(session_id__in=session_ids)
    for bindings in (planned, of_others):
        rows = rows.exclude(session_id__in=bindings.values("session_id"))
    latest = rows.exclude(stored_todos=[]).order_by(F("updated_at").desc(nulls_last=True))[:_LIMIT]
    return [each for each in latest if each.todos.open and len(plan_id_of(each.session_id)) <= wire.ID_LIMIT]


def key_of_list(policy: Policy, session: Session) -> PlanKey:
    return PlanKey(policy.source, policy.role_id, plan_id_of(session.session_id))


def summary_of(session: Session) -> wire.Summary:
    todos, status = session.todos, todos_status()
    step = todos.current.title if todos.current else ""
    return wire.Summary(
        plan_id_of(session.session_id),
        title=session.public_title or session.session_id,
        status=TODOS,
        task_binding=wire.Binding(session.session_id),
        current_step_id=key_of(step)[:12],  # Some agents' to-dos have no ids.
        presentation=wire.Presentation(TODOS, status.label, status.label_en, roles=("execution",)),
        step_count=len(todos),
        completed_step_count=todos.done_count,
        current_step_preview=wire.StepPreview(step),
    )
