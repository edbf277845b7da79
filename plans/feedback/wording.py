"""The text in which a model gets a user's feedback, in the active language. Pure.

The user's words are whole. All else is cut as far as it takes for the longest comment to fit into one hook.
"""

from urllib.parse import quote

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from plans.feedback import files, requests
from plans.models import PlanKey
from rabisite.manager import decisions, wire
from rabisite.manager.decisions import Ask, Verdict
from rabisite.manager.wire.approval import NOT_STATED

_TITLE_LIMIT, _FILE_NAME_LIMIT = 80, 40
_ROOM = 7000  # bytes, for the user's words and the text that they decided on
_QUOTE_LIMITS = (_ROOM, 2000, 600, 200, 60)


def message(key: PlanKey, plan: wire.Plan, record: wire.Feedback) -> str:
    heading = _("The user wrote about the plan:")
    if record.step_id:  # `message_cards` reads the step's title out of this line.
        step = _quoted(record.step_title or record.step_id, _TITLE_LIMIT)
        heading = _("The user wrote about the step %(step)s:") % {"step": step}
    kind = "guidance_response" if record.kind == "guidance" else "approval_response"
    how = _(
        "Read the plan again (GET %(path)s on the Manager, or read_plan), act on this within what it allows, and keep "
        'the plan updated. To reply, POST to its /feedback with kind "%(kind)s" and feedbackId "response-%(id)s".'
    ) % {"path": api_path_of(key), "kind": kind, "id": record.id}
    parts = [heading, record.text, scope(plan, record), _files(record), how]
    return "\n\n".join(filter(None, parts))


def scope(plan: wire.Plan, record: wire.Feedback) -> str:
    """The text that a decision covers. The user may have reworded it, and the agent may since have changed it."""
    step, verdict = plan.step(record.step_id), decisions.split(record)[0]
    if not verdict:
        return ""
    approval = requests.approval_at(plan, step, [record]) if step else None
    if not (approval and approval.answer):
        return _("This decision was made on an earlier text of the step, and does not cover the present one.")
    text = covered_text(approval.ask, _ROOM - len(record.text.encode()))
    if verdict is Verdict.APPROVED and plan.is_set_aside:
        text += "\n" + _("The plan is set aside. Do not work on it until the user makes it active again.")
    return text


def covered_text(ask: Ask, room: int = _ROOM) -> str:
    request = ask.request or wire.ApprovalRequest()
    stated = [each for each in request.changes if each.target != NOT_STATED]
    parts = {
        _("Step"): ask.step_title,
        _("Detail"): ask.step_detail,
        _("Commands"): "\n".join(each.command for each in request.commands),
        _("Files"): "\n".join(each.path for each in request.files),
        _("Outside changes"): "\n".join(f"{each.target}: {each.change}" for each in stated),
    }
    opening = _("This decision covers the request %(request)s, on this text alone. It lapses if any of it changes.")
    for limit in _QUOTE_LIMITS:
        lines = [opening % {"request": _quoted(request.request, limit)}]
        lines += [f"- {name}: {_quoted(text, limit)}" for name, text in parts.items() if text]
        if any(len(text) > limit for text in (request.request, *parts.values())):
            lines.append(_("Some of this is cut short. Read the whole text in the plan before you act."))
        if len("\n".join(lines).encode()) <= room:
            break
    return "\n".join(lines)


def other_files(key: PlanKey, record: wire.Feedback) -> str:
    """Where a tool's caller finds the files that are no pictures."""
    if len(files.pictures_in(record)) == len(record.attachments):
        return ""
    path = api_path_of(key)
    return f"GET {path}/feedback gives each file's `path`, or its id for {path}/attachments/<id>."


def api_path_of(key: PlanKey) -> str:
    return f"/api/roles/{quote(key.role_id, safe='')}/plans/{quote(key.plan_id, safe='')}"


def _files(record: wire.Feedback) -> str:
    if not record.attachments:
        return ""
    lines = [_("Attached (at the `path` that the plan's /feedback lists, or else at the plan's /attachments/<id>):")]
    lines += [f"- {_quoted(each.name, _FILE_NAME_LIMIT)} {each.id}".rstrip() for each in record.attachments]
    if files.pictures_in(record):
        lines.append(_("If you do not see the pictures with this message, call read_plan first. It shows them."))
    return "\n".join(lines)


def _quoted(text: str, limit: int) -> str:
    """`Truncator` normalises what it is given, so a text that fits does not pass through it."""
    return wire.dump(text if len(text) <= limit else Truncator(text).chars(limit, truncate="…"))
