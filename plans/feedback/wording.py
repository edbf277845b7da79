"""The text in which a model gets a user's feedback, in the active language. Pure.

The user's words are whole. All else is cut short, so that the longest comment still fits into one hook.
"""

from urllib.parse import quote

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from plans.feedback import requests
from plans.models import PlanKey
from rabisite.manager import decisions, wire

_TITLE_LIMIT, _REQUEST_LIMIT, _FILE_NAME_LIMIT = 80, 160, 40


def message(key: PlanKey, plan: wire.Plan, record: wire.Feedback) -> str:
    heading = _("The user wrote about the plan:")
    if record.step_id:
        step = _quoted(record.step_title or record.step_id, _TITLE_LIMIT)
        heading = _("The user wrote about the step %(step)s:") % {"step": step}
    path = f"/api/roles/{quote(key.role_id, safe='')}/plans/{quote(key.plan_id, safe='')}"
    kind = "guidance_response" if record.kind == "guidance" else "approval_response"
    how = _(
        "Read the plan again (GET %(path)s on the Manager, or read_plan), act on this within what it allows, and keep "
        'the plan updated. To reply, POST to its /feedback with kind "%(kind)s" and feedbackId "response-%(id)s".'
    ) % {"path": path, "kind": kind, "id": record.id}
    parts = [heading, record.text, _scope(plan, record), _files(record), how]
    return "\n\n".join(filter(None, parts))


def _scope(plan: wire.Plan, record: wire.Feedback) -> str:
    """Repeat what was decided on, because the agent may have changed its request since."""
    step = plan.step(record.step_id)
    if not decisions.split(record)[0]:
        return ""
    approval = requests.approval_at(plan, step, [record]) if step else None
    if not (approval and approval.answer and approval.ask.request):
        return _("This decision was made on an earlier text of the step, and does not cover the present one.")
    request = _quoted(approval.ask.request.request, _REQUEST_LIMIT)
    text = _("This decision covers the request %(request)s, and lapses if that or the step's title or detail changes.")
    return text % {"request": request}


def _files(record: wire.Feedback) -> str:
    if not record.attachments:
        return ""
    heading = _("Attached (at the `path` that the plan's /feedback lists, or else at the plan's /attachments/<id>):")
    lines = [f"- {_quoted(each.name, _FILE_NAME_LIMIT)} {each.id}".rstrip() for each in record.attachments]
    return "\n".join([heading, *lines])


def _quoted(text: str, limit: int) -> str:
    return wire.dump(Truncator(text).chars(limit, truncate="…"))
