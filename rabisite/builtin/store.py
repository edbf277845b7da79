"""Writing personas and plans. Callers hold the transaction; every change leaves history and an event."""

import uuid
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _
from msgspec.structs import replace

from plans.advance import drafts
from plans.feedback import request_log
from plans.models import Policy
from rabisite.access.callers import THIS_MACHINE
from rabisite.builtin import catalogue, documents, events, files, present, rules
from rabisite.builtin.catalogue import Catalogue
from rabisite.builtin.documents import Document, StoredBinding
from rabisite.builtin.errors import Exists, Missing, Refusal
from rabisite.builtin.models import HistoryRecord, Persona, Plan, Route, SessionBinding, Status
from rabisite.machine import repositories
from rabisite.manager import key_of, wire
from rabisite.runtime import paths, strings
from rabisite.sessions import catalogue as sessions

DEFAULT_PERSONA = "default"


def persona_named(role_id: str) -> Persona:
    if persona := Persona.objects.filter(role_id=role_id).first():
        return persona
    raise Missing(f"There is no persona {role_id!r}. GET /api/personas lists them.")


def plan_named(role_id: str, plan_id: str, *, lock: bool = False) -> Plan:
    rows = Plan.objects.select_related("persona", "status").filter(persona__role_id=role_id, plan_id=plan_id)
    if plan := (rows.select_for_update() if lock else rows).first():
        return plan
    raise Missing(f"Plan not found: {plan_id}")


def add_defaults(persona: Persona, workspace: str = "") -> None:
    """Give a new persona what it needs to be used: the default statuses, and a route."""
    Status.objects.bulk_create(catalogue.defaults(persona))
    if not persona.routes.exists():
        taken = Route.objects.filter(route_id=persona.role_id).exists()
        route_id = f"{persona.role_id}-{persona.pk}" if taken else persona.role_id
        Route.objects.create(persona=persona, route_id=route_id, workspace=workspace)
    events.emit("persona_changed", roleId=persona.role_id)


def delete_rules(instance: Persona, **unused: object) -> None:
    """A deleted persona's rules go with it, or they would send for the next persona that gets its id."""
    for policy in Policy.objects.filter(source="builtin", role_id=instance.role_id):
        drafts.delete(policy, THIS_MACHINE)


def ensure_persona(role_id: str) -> Persona:
    """As in Rabi, the first plan of an unknown persona creates it."""
    if not 0 < len(documents.checked(role_id, documents.Id)) <= 100:
        raise Refusal("A persona id has 1 to 100 characters.")
    persona, created = Persona.objects.get_or_create(role_id=role_id, defaults={"name": role_id})
    if created:
        add_defaults(persona)
    return persona


def bind_new_session(session_id: str, cwd: str) -> SessionBinding:
    """Bind a new session to the persona that works in its folder, else to the default one, which is routed there."""
    if known := SessionBinding.objects.filter(session_id=session_id).first():
        return known
    home = _home_of(cwd)
    route = _route_at(cwd) or _route_at(home)
    persona = route.persona if route and route.enabled else ensure_persona(DEFAULT_PERSONA)
    if route is None:  # One that is switched off stays so.
        route_to(persona, home)
    events.emit("session_binding_changed", sessionId=session_id)
    return SessionBinding.objects.create(session_id=session_id, persona=persona, workspace=cwd)


def _home_of(folder: str) -> str:
    """A worktree belongs to its repository."""
    checkout = repositories.of(folder)
    return checkout.repository if checkout.is_worktree else folder


def _route_at(folder: str) -> Route | None:
    place = paths.workspace_identity(folder)
    routes = Route.objects.filter(persona__is_sample=False).select_related("persona").order_by("-enabled", "pk")
    return next((each for each in routes if place and paths.workspace_identity(each.workspace) == place), None)


def route_to(persona: Persona, workspace: str) -> None:
    """Give the persona a route to this workspace, unless it has one. The dialog and the rules need that."""
    place = paths.workspace_identity(workspace)
    if not place or any(paths.workspace_identity(each.workspace) == place for each in persona.routes.all()):
        return
    if not persona.routes.filter(workspace="").update(workspace=workspace):
        route_id = f"{persona.role_id}-{key_of(place)[:8]}"
        Route.objects.get_or_create(route_id=route_id, defaults={"persona": persona, "workspace": workspace})
    events.emit("persona_changed", roleId=persona.role_id)


def _completed(binding: Any, before: StoredBinding | None) -> Any:
    """A binding that names only a session gets what the plan or the session's host knows of it."""
    if not (isinstance(binding, dict) and isinstance(binding.get("sessionId"), str)):
        return binding
    session_id = binding["sessionId"].strip()
    session = sessions.find(session_id)
    known = {"agentType": session.host.kind, "workspace": session.cwd[:1000]} if session else {}
    if before and before.session_id == session_id:
        known |= {name: value for name, value in documents.as_json(before).items() if name not in binding}
    return known | {name: value for name, value in binding.items() if value or name not in known}


def revise(
    plan: Plan, changes: Mapping[str, Any], now: datetime, *, by_person: bool = False
) -> tuple[Document, list[files.Upload] | None]:
    """What `changes` would make of the plan, which may be a new one. It writes nothing."""
    before = documents.load(plan.document) if plan.pk else None
    changes = dict(changes)
    for name, earlier in (("taskBinding", "task_binding"), ("secretaryBinding", "secretary_binding")):
        if name in changes:
            changes[name] = _completed(changes[name], getattr(before, earlier, None))
    document = rules.apply(before, changes, Catalogue.of(plan.persona), now, by_person=by_person)
    if before is None:
        document = replace(document, id=document.id or rules.new_id(document.title, uuid.uuid4().hex[:6]))
        if plan.persona.plans.filter(plan_id=document.id).exists():
            raise Exists(
                f"A plan {document.id!r} exists. PATCH it, or leave `id` out to get a new one.",
                _("This persona already has a plan with that id."),
            )
    if "attachments" not in changes:
        return document, None
    uploads = files.parse(changes["attachments"], document.attachments)
    return replace(document, attachments=tuple(upload.described for upload in uploads)), uploads


def write(plan: Plan, changes: Mapping[str, Any], now: datetime | None = None, *, by_person: bool = False) -> Plan:
    now = now or timezone.now()
    document, uploads = revise(plan, changes, now, by_person=by_person)
    earlier_steps = present.typed(plan).steps if '"approvalRequest"' in plan.document else ()
    save(plan, document, now)
    if earlier_steps:
        request_log.record_dropped(plan.key, earlier_steps, present.typed(plan))
    if uploads is not None:
        files.keep(plan, uploads)
    # A persona whose routes were all deleted is left without.
    if document.task_binding and "taskBinding" in changes and plan.persona.routes.exists():
        route_to(plan.persona, _home_of(document.task_binding.workspace))
    return plan


def save(plan: Plan, document: Document, now: datetime) -> None:
    kind = "updated" if plan.pk else "created"
    if plan.pk and document.archived and not plan.archived:
        kind = "archived"
    # Readers tell changes apart by this time, so it must move even when the clock does not.
    now = now.replace(microsecond=now.microsecond // 1000 * 1000)
    plan.updated_at = max(now, plan.updated_at + timedelta(milliseconds=1)) if plan.pk else now
    document = replace(document, updated_at=rules.stamp(plan.updated_at))
    plan.plan_id, plan.title, plan.archived = document.id, document.title, document.archived
    plan.importance, plan.urgency = document.importance, document.urgency
    plan.status = plan.persona.statuses.get(key=document.status)
    plan.tags = "\n".join(["", *document.keywords, ""]).casefold()
    plan.searchable = "\n".join(strings.within(documents.as_json(document), _is_unsearched)).casefold()
    plan.document, plan.revision = wire.dump(document), uuid.uuid4()
    plan.save()
    HistoryRecord.objects.create(plan=plan, kind=kind, document=plan.document, recorded_at=plan.updated_at)
    announce(plan)


def announce(plan: Plan) -> None:
    events.emit("plan_changed", roleId=plan.persona.role_id, planId=plan.plan_id)


def _is_unsearched(key: str) -> bool:
    return key.endswith("At") or key == "sha256"
