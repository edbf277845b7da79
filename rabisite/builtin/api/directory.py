"""Routes about the Manager itself, its personas and their sessions."""

from typing import Annotated, Literal

from django.http import HttpRequest, HttpResponse
from msgspec import Meta

from rabisite import __version__
from rabisite.builtin import catalogue, documents, events, present, store
from rabisite.builtin.api.protocol import body_of, identity, ok, reply, writing
from rabisite.builtin.errors import Missing, Refusal
from rabisite.builtin.models import Persona, Route, SessionBinding, StatusRole
from rabisite.manager import key_of, wire
from rabisite.runtime import cleaning


class _Bind(wire.Wire, frozen=True):
    role_id: str
    cwd: Annotated[str, Meta(max_length=1000)] = ""


class _Hook(wire.Wire, frozen=True):
    session_id: Annotated[str, Meta(pattern=r"\S", max_length=wire.ID_LIMIT)]
    event_name: Literal["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"]
    cwd: documents.Path = ""


def meta(request: HttpRequest) -> HttpResponse:
    health = {"state": "healthy", "live": True, "requiredReady": True, "businessReady": True}
    return reply({"version": f"rabisite {__version__}", "health": health, **identity()})


def personas(request: HttpRequest) -> HttpResponse:
    rows = Persona.objects.prefetch_related("routes")
    return reply({"code": 0, "personas": [present.persona(row) for row in rows]})


def routes(request: HttpRequest) -> HttpResponse:
    return reply([present.route(row) for row in Route.objects.select_related("persona")])


def statuses(request: HttpRequest, role_id: str) -> HttpResponse:
    known = catalogue.Catalogue.of(store.persona_named(role_id))
    entries = [present.catalogue_entry(row) for row in known.statuses]
    roles = {role: known.with_role(role).key for role in StatusRole.values}
    revision = key_of(entries, roles)
    data = {
        "statuses": entries,
        "roles": {"initial": roles[StatusRole.ANALYSIS], **roles},
        "activationStatuses": ["进行中", "已完成", catalogue.ARCHIVED_WORD],
        "revision": revision,
    }
    return ok(data, etag=f'"{revision}"')


def sessions(request: HttpRequest) -> HttpResponse:
    return ok({"sessions": [present.session(row) for row in SessionBinding.objects.select_related("persona")]})


def session(request: HttpRequest, session_id: str) -> HttpResponse:
    row = SessionBinding.objects.filter(session_id=session_id).first()
    return ok(present.session(row) if row else None)


def bind(request: HttpRequest, session_id: str) -> HttpResponse:
    wanted = documents.checked(body_of(request), _Bind)
    if not 0 < len(session_id := cleaning.identifier(session_id)) <= wire.ID_LIMIT:
        raise Refusal(f"A session id has 1 to {wire.ID_LIMIT} characters.")

    def write() -> HttpResponse:
        try:
            values: dict[str, object] = {"persona": store.persona_named(wanted.role_id.strip())}
        except Missing as missing:
            raise Refusal(str(missing)) from None  # The session's address is fine, so Rabi answers 400.
        if wanted.cwd:
            values["workspace"] = cleaning.path(wanted.cwd)
        row, _ = SessionBinding.objects.update_or_create(session_id=session_id, defaults=values)
        events.emit("session_binding_changed", sessionId=session_id)
        return ok(present.session(row))

    return writing(request, write)


def hook(request: HttpRequest) -> HttpResponse:
    """Only a session's entry does anything here."""
    event = documents.checked(body_of(request), _Hook)

    def write() -> HttpResponse:
        row = SessionBinding.objects.filter(session_id=event.session_id.strip()).first()
        if event.event_name == "SessionStart":
            row = store.bind_new_session(event.session_id.strip(), cleaning.path(event.cwd))
        return ok({"action": "none", "binding": row and present.session(row), "additionalContext": ""})

    return writing(request, write)


def skills(request: HttpRequest, role_id: str) -> HttpResponse:
    return ok([present.skill(row) for row in store.persona_named(role_id).skills.defer("content")])


def skill(request: HttpRequest, role_id: str, skill_id: str) -> HttpResponse:
    if row := store.persona_named(role_id).skills.filter(skill_id=skill_id).first():
        return ok(present.skill(row) | {"content": row.content})
    raise Missing(f"Skill not found: {skill_id}")


def unbind(request: HttpRequest, session_id: str) -> HttpResponse:
    def write() -> HttpResponse:
        removed, _ = SessionBinding.objects.filter(session_id=session_id).delete()
        events.emit("session_binding_changed", sessionId=session_id)
        return ok({"removed": bool(removed)})

    return writing(request, write)
