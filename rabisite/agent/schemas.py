"""The tools as a model is shown them."""

from typing import Any

from rabisite.agent import tools

_RESULT = "The result is JSON: ok, statusCode, body (itself JSON), etag, headers, uncertain and error."


def _text(description: str, **more: Any) -> dict[str, Any]:
    return {"type": "string", "description": description, **more}


def _object(required: list[str], **properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


_RESOURCE = _object(
    ["path", "change"],
    path=_text("Inside the workspace."),
    change=_text("What happened to it.", enum=["added", "modified", "deleted"]),
    summary=_text("The change, in a few words."),
)

TOOLS = [
    {
        "name": tools.THREADS,
        "description": f"List, read, resolve, create, rename or prompt agent sessions through Rabi. {_RESULT}",
        "parameters": _object(
            ["requestJson"],
            requestJson=_text(
                "A JSON object, serialised: action (list, read, resolve, create, rename, send or open), agentAdapter, "
                "and as needed query, threadId, title, cwd, prompt, deliveryId and messageSource."
            ),
        ),
    },
    {
        "name": tools.SEND,
        "description": f"Send a message to a person or group on one of Rabi's channels. {_RESULT}",
        "parameters": _object(
            ["requestJson"],
            requestJson=_text("A JSON object, serialised: deliveryId, sender, routeId, channel, params and payload."),
        ),
    },
    {
        "name": tools.API,
        "description": f"Call any route of the Rabi Manager, which keeps plans, personas and skills. {_RESULT}",
        "parameters": _object(
            ["method", "path"],
            method=_text("GET, POST, PATCH, PUT, DELETE, HEAD or OPTIONS."),
            path=_text("From the first slash on, with its query, such as /api/personas. Percent-encode ids."),
            bodyJson=_text("The body as serialised JSON. Give at most one of the three bodies."),
            bodyText=_text("The body as plain text."),
            bodyBase64=_text("The body as bytes, in base64."),
            requestHeadersJson=_text("A serialised JSON object of headers, such as Idempotency-Key and If-Match."),
        ),
    },
    {
        "name": tools.RESOURCES,
        "description": "Say which plan and step this session's files belong to. The user's attachments, and files "
        "that you write or edit, go to a single bound plan by themselves. list shows what waits. select chooses a "
        "plan and step, and assigns itemIds to it. record_changes reports files that you changed in other ways, "
        "such as from the shell.",
        "parameters": _object(
            ["action"],
            action=_text("What to do.", enum=["list", "select", "record_changes"]),
            roleId=_text("The plan's persona."),
            planId=_text("A plan that is bound to this session."),
            stepId=_text("One of its steps. Without one, changes go to the current step."),
            itemIds={"type": "array", "items": {"type": "string"}, "description": "For select: ids from list."},
            resources={"type": "array", "items": _RESOURCE, "description": "For record_changes."},
        ),
    },
]
