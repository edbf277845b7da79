"""Small things that the panel's templates cannot work out themselves."""

from collections.abc import Iterable, Mapping
from typing import Any

from django import template
from django.http import QueryDict
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from plans.advance import budgets
from plans.alerts import watch
from plans.cache.freshness import Freshness
from plans.cache.history import FieldChange
from plans.feedback.standing import VERDICTS
from plans.lookup import naming
from plans.lookup.sessions import BoundPlan, SessionPlans
from plans.models import PlanSummary
from plans.panel import attachments
from plans.starting import rows as task_rows
from plans.starting import standstill
from rabisite import manager
from rabisite.manager import wire
from rabisite.manager.decisions import Verdict
from rabisite.runtime.templatetags.site import when
from rabisite.sessions.todos import TodoList

Waiting = Mapping[tuple[str, str], standstill.Standstill]

register = template.Library()
register.filter("preview", attachments.preview_of)
register.filter("short_title", naming.short_title)
register.simple_tag(task_rows.at, name="task_of")
register.simple_tag(budgets.standing_of, name="rule_spending")

_BADGE = '<span class="badge" data-shape="{}" data-colours="{}" title="{}"><span>{}</span></span>'
_FILE_ACTIONS = {"create": _("create"), "modify": _("modify"), "delete": _("delete"), "move": _("move")}
# What a Manager says that an unfinished request lacks.
_REQUEST_PARTS = {
    "approver": _("Approver"),
    "request": _("Request"),
    "recommendation": _("Recommendation"),
    "alternatives": _("Alternatives"),
    "reason": _("Reason"),
    "affectedActions": _("Files, commands or outside changes"),
    "validation": _("Validation"),
    "rollback": _("Rollback"),
    "outOfScope": _("Out of scope"),
    "requestedAt": _("When it was asked"),
    "source": _("Where it came from"),
    "responseStatus": _("Whether it is answered"),
}
_CHANGES = {
    "status": _("Status"),
    "title": _("Title"),
    "focus": _("Focus"),
    "current_step": _("Progress"),
    "next_action": _("Next"),
    "waiting_for": _("Waiting for"),
    "due_at": _("Due"),
    "task": _("Task session"),
    "secretary": _("Secretary session"),
    "attached": _("Attached"),
    "step_added": _("Step added"),
    "step_removed": _("Step removed"),
    "step_started": _("Step started"),
    "step_done": _("Step finished"),
    "step_reopened": _("Step reopened"),
    "pending": _("Approval asked"),
    "cancelled": _("Request withdrawn"),
    **{verdict.value: name for verdict, name in VERDICTS.items()},
}


@register.simple_tag
def badge(plan: wire.Plan | wire.Summary, tooltip: str = "") -> str:
    presentation = plan.presentation
    name = naming.status_label(plan)
    return format_html(
        _BADGE, naming.status_shape(plan), presentation.palette.themed, tooltip or presentation.meaning or name, name
    )


@register.simple_tag
def waiting_tasks(source: str, rows: Iterable[BoundPlan | PlanSummary | tuple[BoundPlan, Any]]) -> Waiting:
    """For `waiting_badge`, so that a list asks once. The finder's rows come paired with their links."""
    plans = []
    for each in rows:
        row = each[0] if isinstance(each, tuple) else each
        plans.append((row.role_id, row.plan if isinstance(row, BoundPlan) else row.summary))
    return standstill.among(source, plans, timezone.now())


@register.simple_tag
def waiting_badge(waiting: Waiting, role_id: str, plan: wire.Plan | wire.Summary) -> str:
    """In place of "Executing", for a task on which nobody works. Empty for any other plan."""
    found = waiting.get((role_id, plan.id))
    if found is None:
        return ""
    return format_html('<span class="badge" data-shape="{}"><span>{}</span></span>', found.shape, found.word)


@register.simple_tag
def session_badge(session: SessionPlans, state: Freshness) -> str:
    """Staleness is only in the tooltip, so that a badge never flickers while the cache is refreshed."""
    lines = [f"{bound.plan.presentation.name} · {bound.plan.name}" for bound in session.plans[:8]]
    if state.problem:
        lines += [str(_("May be out of date.")), str(state.problem)]
    tooltip = "\n".join(lines)
    if todos := session.todos:
        return todos_badge(todos)
    if session.main:
        return badge(session.main.plan, tooltip)
    shape, name = ("many", _("Multiple plans")) if session.plans else ("none", _("No plan"))
    return format_html(_BADGE, shape, "", tooltip, name)


@register.simple_tag
def todos_badge(todos: TodoList) -> str:
    return format_html(_BADGE, naming.todos_shape(todos), "", _("The agent's own list"), _("To-dos"))


@register.simple_tag
def progress(row: BoundPlan | None) -> str:
    if row is None or row.done_steps is None or not row.steps:
        return ""
    return format_html('<span class="figure">{}/{}</span>', row.done_steps, row.steps)


@register.filter
def asks(step: wire.Step) -> bool:
    return bool(step.approval_request or step.questions)


@register.simple_tag
def change_value(change: FieldChange) -> str:
    if change.what == "status":
        return f"{wire.status_name(change.before)} → {wire.status_name(change.value)}"
    if change.what == "due_at" and (due := manager.moment(change.value)):
        return when(due, "date")
    return Truncator(change.value).chars(200) or "—"


@register.filter
def verdict_name(verdict: Verdict) -> str:
    return str(VERDICTS[verdict])


@register.filter
def file_action(action: str) -> str:
    return str(_FILE_ACTIONS.get(action, action))


@register.filter
def request_parts(names: tuple[str, ...]) -> list[str]:
    return [str(_REQUEST_PARTS.get(name, name)) for name in names]


@register.filter
def change_name(what: str) -> str:
    return str(_CHANGES.get(what, what))


@register.simple_tag
def typed_for(posted: QueryDict | None, kind: str, question: wire.Question) -> list[str]:
    """What a form that was sent back had in a question's "choice" or "text" field."""
    return posted.getlist(f"{kind}:{question.id}") if posted else []


@register.filter
def field_tag(question: wire.Question) -> str:
    """Stands for the question in element ids, wherever in the form it moves to."""
    return manager.key_of(question.id)[:8]


@register.filter
def written(posted: QueryDict) -> list[str]:
    """Every text of a form that was sent back."""
    return [str(text) for name, text in posted.items() if name.partition(":")[0] == "text" and text]


register.simple_tag(watch.last_failure, name="webhook_failure")
