"""Every operation, once: the URLs and the help that agents read are both made from this table."""

import inspect
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, re_path

from rabisite.builtin.api import directory, listing, plans, protocol, speech, threads
from rabisite.builtin.api.protocol import Handler, Waiting
from rabisite.builtin.errors import Missing

NO_SUCH_ROUTE = "This Manager has no such route. GET /api/agent/help lists what it has."

_PLANS = "/api/roles/:roleId/plans"
_PLAN = f"{_PLANS}/:planId"
_SKILLS = "/api/roles/:roleId/skills"
_SESSION = "/api/codex-hook/sessions/:sessionId"
_KEYED = {"Idempotency-Key": "A new name for each write. Repeating a write under its key changes nothing."}
_GUARDED = _KEYED | {"If-Match": "The ETag header of your latest GET or write of the plan."}

_PLAN_FIELDS = {
    "id": "Optional, at creation only. Letters, digits and - _ . :",
    "title": "Required. At most 300 characters.",
    "focus": "The goal, in a sentence. Markdown, like the other texts; at most 8,000 characters each.",
    "status": "A key, label or role from plan-statuses, such as execution. The default is analysis.",
    "steps": "At most 100 of {id, title, detail?, waitingFor?, completedAt?, approvalRequest?, questions?}. "
    'Send all of them each time. Finish one with a completedAt time, or with "status": "done".',
    "currentStepId": "Optional: it moves to the first unfinished step by itself.",
    "currentStep, nextAction, waitingFor": "What is happening now, what comes next, and what holds the plan up.",
    "steps[].approvalRequest": "{request, recommendation?, reason?, alternatives?, files?: [{path, action, change}], "
    "commands?: [{command, purpose}], changes?: [{target, change, impact?}], validation?, rollback?, outOfScope?}. "
    "The plan stops at that step until the user approves; read the outcome in responseStatus, and their "
    "words in the feedback. After changes_requested or rejected, revise the request or close the plan. An approval "
    "covers the step's title and detail too: changing either, or reopening the step, asks the user again.",
    "steps[].questions": "At most 5 of {id, prompt, required?, selectionMode?: single|multiple, options?: "
    "at most 6 of {id, label, description?, recommended?}}. The answer comes as feedback.",
    "taskBinding": "{sessionId, agentType?, sessionTitle?, workspace?}: the session whose panel shows the plan. "
    "A plan that a session's tool creates is bound to that session. secretaryBinding has the same form.",
    "keywords, dueAt, importance, urgency": "A list of tags; an ISO 8601 time; 0 (highest) to 4 (not set).",
    "attachments": "{id} for each one to keep, and {name, mimeType?, contentBase64} for each new one. "
    "At most 8 new ones, of 10 MiB each and 25 MiB in all.",
    "activationStatus": "已归档 archives the plan, and 进行中 brings it back. Plans are never deleted over HTTP.",
}
_FEEDBACK_FIELDS = {
    "text": "Required. At most 2,000 characters.",
    "feedbackId": "Reply to a record under the id response-<its id>.",
    "kind": "guidance_response or approval_response for an agent; guidance or approval_suggestion for a user.",
    "stepId": "For the approval kinds. The default is the current step.",
    "notifyAgent": "false keeps a user's feedback from being queued in the plan's session.",
    "attachments": "As for a plan. They are read through the plan's attachment route.",
}
_LIST_QUERY = {
    "limit, cursor": "1 to 250 rows; nextCursor of the page before. Without limit: every plan in full, as an array.",
    "detail": "summary",
    "view": "current, plans or archived",
    "sort": "status, updated, importance or urgency",
    "status, tag": "Repeatable; any of them matches.",
    "query": "A piece of any text in the plan.",
    "facets": "0 leaves them out.",
}


@dataclass(frozen=True)
class Operation:
    id: str
    method: str
    path: str
    handler: Handler | Waiting | None
    summary: str
    more: dict[str, Any] = field(default_factory=dict)

    def describe(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "method": self.method,
            "pathTemplate": self.path,
            "summary": self.summary,
            **self.more,
        }

    @property
    def pattern(self) -> str:
        def group(name: re.Match[str]) -> str:
            # A session id may hold a slash, which arrives decoded.
            return f"(?P<{name[1]}_id>{'.+' if name[1] == 'session' else '[^/]+'})"

        return re.sub(r":(\w+)Id", group, self.path[1:]) + r"/?\Z"


def _help(request: HttpRequest) -> HttpResponse:
    asked = request.GET
    path = asked.get("path", "").strip()
    found = [
        each.describe()
        for each in OPERATIONS
        if asked.get("operationId", "") in ("", each.id)
        and asked.get("method", "").strip().upper() in ("", each.method)
        and (path in each.path or re.match(each.pattern, path[1:]))
    ]
    start = listing.whole_number(asked, "cursor")
    end = start + (listing.whole_number(asked, "limit") or len(found))
    cursor = str(end) if end < len(found) else ""
    return protocol.ok({"operations": found[start:end], "total": len(found), "nextCursor": cursor})


OPERATIONS = [
    Operation("meta", "GET", "/meta", directory.meta, "Identity and health."),
    Operation("help", "GET", "/api/agent/help", _help, "This list. Filter it by operationId, method or path."),
    # rabisite.asgi serves the stream, so that the guard can end it.
    Operation("events", "GET", "/api/events", None, "Server-sent events, such as plan_changed."),
    Operation("personas.list", "GET", "/api/personas", directory.personas, "Personas, which own plans."),
    Operation("routes.list", "GET", "/api/gateways", directory.routes, "Routes, each with its workspace."),
    Operation("sessions.list", "GET", "/api/codex-hook/sessions", directory.sessions, "Every persona binding."),
    Operation("sessions.read", "GET", _SESSION, directory.session, "A session's persona; data is null if none."),
    Operation("sessions.bind", "PUT", _SESSION, directory.bind, "Bind it to a persona: {roleId, cwd?}."),
    Operation("sessions.unbind", "DELETE", _SESSION, directory.unbind, "Remove its persona binding."),
    Operation(
        "hooks", "POST", "/api/codex-hook/context", directory.hook, "A host's hook. SessionStart binds the session."
    ),
    Operation("skills.list", "GET", _SKILLS, directory.skills, "A persona's skills, without their texts."),
    Operation("skills.read", "GET", f"{_SKILLS}/:skillId", directory.skill, "One skill, with its content."),
    Operation("statuses.list", "GET", "/api/roles/:roleId/plan-statuses", directory.statuses, "A plan's statuses."),
    Operation("plans.list", "GET", _PLANS, listing.plans, "A persona's plans.", {"query": _LIST_QUERY}),
    Operation(
        "plans.create",
        "POST",
        _PLANS,
        plans.create,
        "Create a plan, and its persona if that is new.",
        {"headers": _KEYED, "body": _PLAN_FIELDS},
    ),
    Operation("plans.read", "GET", _PLAN, plans.read, "One plan, with its ETag."),
    Operation(
        "plans.update",
        "PATCH",
        _PLAN,
        plans.update,
        "Change the fields that you send (see plans.create). A list is replaced whole; null clears a field.",
        {"headers": _GUARDED},
    ),
    Operation(
        "plans.history",
        "GET",
        f"{_PLAN}/history",
        plans.history,
        "The plan before and after each change: the latest that fit into 4 MiB, oldest first.",
        {"query": {"limit, cursor": "At most so many; nextCursor of the page before, for earlier ones."}},
    ),
    Operation("feedback.list", "GET", f"{_PLAN}/feedback", plans.list_feedback, "What was said, newest first."),
    Operation(
        "feedback.add",
        "POST",
        f"{_PLAN}/feedback",
        plans.add_feedback,
        "Add to the feedback thread. Only a user's decision needs If-Match.",
        {"headers": _GUARDED, "body": _FEEDBACK_FIELDS},
    ),
    Operation("attachments.read", "GET", f"{_PLAN}/attachments/:attachmentId", plans.attachment, "A file's bytes."),
    Operation("agents.status", "GET", "/api/roles/:roleId/plan-agents/status", plans.agents, "Sessions of ?planId=."),
    Operation(
        "threads",
        "POST",
        "/api/agent/threads",
        threads.threads,
        "List, create, rename and prompt the sessions of the agent host.",
        {"body": threads.FIELDS},
    ),
    Operation("speech.status", "GET", "/api/speech/status", speech.status, "Whether it can speak and listen."),
    Operation("speech.tts", "POST", "/api/speech/tts", speech.tts, "{input}: the text as WAV."),
    Operation("speech.asr", "POST", "/api/speech/asr", speech.asr, "Multipart file, language?, prompt?: {text}."),
    Operation("speech.microphone", "GET", "/api/speech/microphone/status", speech.microphone, "When an answer ends."),
    Operation("speech.playback", "GET", "/api/speech/playback/status", speech.playback, "It never plays anything."),
]


def _unknown(request: HttpRequest) -> HttpResponse:
    raise Missing(NO_SUCH_ROUTE)


def _patterns() -> list[URLPattern]:
    handlers: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for each in OPERATIONS:
        if each.handler:
            handlers[each.pattern][each.method] = each.handler
    handlers["api/"] = dict.fromkeys(("GET", "POST", "PUT", "PATCH", "DELETE"), _unknown)
    return [re_path(f"^{pattern}", _view(by_method)) for pattern, by_method in handlers.items()]


def _view(handlers: dict[str, Any]) -> Any:
    waits = any(map(inspect.iscoroutinefunction, handlers.values()))
    return partial(protocol.answer_later, handlers) if waits else partial(protocol.answer, handlers)


urlpatterns = _patterns()
