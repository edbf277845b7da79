"""Rows in the shapes of the newer Manager."""

import re

import msgspec

from plans.feedback import delivery
from rabisite.builtin import catalogue, documents, gate, rules
from rabisite.builtin.documents import Document
from rabisite.builtin.models import Feedback, Persona, Plan, Route, SessionBinding, Skill, Status, StatusRole
from rabisite.manager import wire
from rabisite.runtime.strings import Json
from rabisite.sessions.models import Message

_GREY = ("#8795a1", "#eef1f4", "#687786")
_LEVELS = [
    ("最高", "Highest", ("#dc2626", "#fef2f2", "#b91c1c")),
    ("高", "High", ("#f59e0b", "#fff7e6", "#a96008")),
    ("中", "Medium", ("#eab308", "#fefce8", "#a16207")),
    ("低", "Low", ("#16a34a", "#eaf8ef", "#15803d")),
    ("未设置", "Not set", _GREY),
]
_SUMMARY_FIELDS = ["id", "title", "status", "importance", "urgency", "kind", "project", "taskBinding"]
_SUMMARY_FIELDS += ["secretaryBinding", "currentStep", "currentStepId", "dueAt", "createdAt", "updatedAt"]


def palette(*colours: str) -> Json:
    return dict(zip(("accent", "background", "foreground"), colours, strict=True))


def status(row: Status, *, archived: bool = False) -> Json:
    return {
        "label": row.label,
        "labelEn": row.label_en,
        "description": row.description,
        "descriptionEn": row.description_en,
        "palette": palette(row.accent, row.background, row.foreground),
        "views": catalogue.views_of(row.role, archived=archived),
        "acceptsGuidance": True,
        "terminal": row.role in catalogue.TERMINAL,
    }


def catalogue_entry(row: Status) -> Json:
    return status(row) | {
        "key": row.key,
        "state": "enabled",
        "order": row.order,
        "currentStep": "optional",
        "requiresApproval": row.role == StatusRole.APPROVAL,
        "legacyAliases": catalogue.aliases_of(row.role),
    }


def _level(level: int) -> Json:
    label, label_en, colours = _LEVELS[level]
    return {"level": level, "label": label, "labelEn": label_en, "palette": palette(*colours)}


def _approval(document: Document, role: str) -> Json:
    step = document.step(document.current_step_id)
    if gate.is_asking(document, role):
        return {"state": "ready", "enabled": True, "stepId": document.current_step_id, "missing": []}
    if step and step.approval_request and not gate.awaits_approval(step):
        return {"state": "approved", "enabled": False, "stepId": step.id, "missing": []}
    if role == StatusRole.APPROVAL:
        return {"state": "incomplete", "enabled": False, "missing": ["approvalRequest"]}
    return {"state": "none", "enabled": False, "missing": []}


def _derived(plan: Plan, document: Document) -> Json:
    row = plan.status
    ended = "已完成" if row.role in catalogue.TERMINAL else "进行中"
    return {
        "keywords": document.keywords,
        "markerStatus": row.key,
        "activationStatus": catalogue.ARCHIVED_WORD if plan.archived else ended,
        "presentation": status(row, archived=plan.archived)
        | {
            "status": row.key,
            "tone": row.key,
            "roles": [row.role],
            "statusLevel": row.order,
            "importance": _level(document.importance),
            "urgency": _level(document.urgency),
            "approval": _approval(document, row.role),
        },
    }


def summary(plan: Plan) -> Json:
    document = documents.load(plan.document)
    stored = documents.as_json(document)
    counts: Json = {
        "attachmentCount": len(document.attachments),
        "stepCount": len(document.steps),
        "completedStepCount": sum(bool(step.completed_at) for step in document.steps),
    }
    for position, step in enumerate(document.steps, 1):
        if step.id == document.current_step_id:
            counts |= {
                "currentStepPreview": {"id": step.id, "title": step.title},
                "currentStepPosition": position,
            }
    return {name: stored[name] for name in _SUMMARY_FIELDS if name in stored} | counts | _derived(plan, document)


def detail(plan: Plan, *, with_feedback: bool = True) -> Json:
    document = documents.load(plan.document)
    whole: Json = {"steps": [], "attachments": []} | documents.as_json(document) | _derived(plan, document)
    whole.pop("archived", None)
    step = document.step(whole["presentation"]["approval"].get("stepId", ""))
    if step:
        whole["presentation"]["approval"]["contract"] = step.approval_request
    if with_feedback:
        latest = plan.feedback.first()
        whole["approval"] = {
            "count": plan.feedback.count(),
            **({"latest": feedback(latest)} if latest else {}),
        }
    return whole


def typed(plan: Plan) -> wire.Plan:
    """The plan as the site would read it."""
    return msgspec.convert(documents.as_json(detail(plan, with_feedback=False)), wire.Plan)


def feedback(row: Feedback) -> Json:
    of_feedback = Message.objects.filter(**row.plan.key._asdict(), feedback_id=row.feedback_id)
    return _feedback(row, of_feedback.last())


def thread(plan: Plan) -> list[Json]:
    messages = delivery.messages_of(plan.key)
    return [_feedback(row, messages.get(row.feedback_id)) for row in plan.feedback.all()]


def _feedback(row: Feedback, message: Message | None) -> Json:
    optional = {"stepId": row.step_id, "stepTitle": row.step_title, "formData": row.form_data}
    if message and message.fault:
        optional["deliveryMessage"] = str(message.error)
    return {name: value for name, value in optional.items() if value} | {
        "id": row.feedback_id,
        "roleId": row.plan.persona.role_id,
        "planId": row.plan.plan_id,
        "planTitle": row.plan.title,
        "kind": row.kind,
        "author": row.author,
        "source": row.source,
        "text": row.text,
        "attachments": row.attachments,
        "planAttachments": [],
        "createdAt": rules.stamp(row.created_at),
        "updatedAt": rules.stamp(row.updated_at or row.created_at),
        "deliveryStatus": message.delivery_status if message else "record_only",
    }


def persona(row: Persona) -> Json:
    routes = [
        {"routeId": each.route_id, "name": row.name, "enabled": each.enabled, "running": each.enabled}
        for each in row.routes.all()
    ]
    default = {"defaultRouteId": routes[0]["routeId"]} if routes else {}
    names = {"personaId": row.role_id, "name": row.name, "title": row.name, "description": row.description}
    return names | {"addressable": bool(routes), "routes": routes} | default


def route(row: Route) -> Json:
    return {
        "id": row.route_id,
        "name": row.persona.name,
        "enabled": row.enabled,
        "agentRoleId": row.persona.role_id,
        "agentAdapters": ["dsh"],
        "agentStates": {"dsh": {"monitorThreadCwd": row.workspace}},
    }


def skill(row: Skill) -> Json:
    return {
        "id": row.skill_id,
        "title": row.title,
        "summary": row.summary,
        "status": "active" if row.is_active else "draft",
        "keywords": [word.strip() for word in re.split("[,，、;；]", row.keywords) if word.strip()],
        "updatedAt": rules.stamp(row.updated_at),
    }


def session(row: SessionBinding) -> Json:
    return {
        "sessionId": row.session_id,
        "roleId": row.persona.role_id,
        "createdAt": rules.stamp(row.created_at),
        "updatedAt": rules.stamp(row.updated_at),
        **({"cwd": row.workspace} if row.workspace else {}),
    }
