"""The tools as a model is shown them. `rabisite mcp` imports this without Django."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from rabisite.clients import site_access

THREADS, SEND, API = "rabiroute_agent_threads", "rabiroute_agent_send", "rabiroute_manager_api"
RESOURCES = "rabiroute_plan_resources"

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

TOOLS: list[dict[str, Any]] = [
    {
        "name": THREADS,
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
        "name": SEND,
        "description": f"Send a message to a person or group on one of Rabi's channels. {_RESULT}",
        "parameters": _object(
            ["requestJson"],
            requestJson=_text("A JSON object, serialised: deliveryId, sender, routeId, channel, params and payload."),
        ),
    },
    {
        "name": API,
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
        "name": RESOURCES,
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

HOW_TO_PLAN = (
    "The user follows and steers your work in rabisite. When they ask for a plan, or a job has several steps, call "
    "create_plan, and then update_step as each step is finished. Before a step that they should decide on, call "
    "ask_approval and then wait_for_decision. Only the user approves."
)
SESSION = site_access.SESSION_ARGUMENT
LONGEST_WAIT = 600  # seconds


def _about(description: str, **limits: Any) -> Meta:
    return Meta(description=description, **limits)


class OfPlan(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    plan_id: Annotated[str, _about("Needed only if the session has several current plans.")] = ""


class NewPlan(Struct, frozen=True, forbid_unknown_fields=True):
    title: Annotated[str, _about("A few words.", max_length=80)]
    goal: Annotated[str, _about("What is to be achieved, in one sentence.")]
    steps: Annotated[list[str], _about("The title of each step, in order.", min_length=1, max_length=100)]
    persona: Annotated[str, _about("Leave it out unless a call has asked for it.")] = ""


class StepChange(OfPlan, frozen=True):
    step: Annotated[int | str, _about("Its number, from 1.")]
    status: Annotated[str, _about("What it is now.", extra_json_schema={"enum": ["done", "in_progress"]})]
    note: Annotated[str, _about("What came of it, for the user.", max_length=600)] = ""


class Approval(OfPlan, frozen=True):
    request: Annotated[str, _about("What you want to do.")]
    reason: Annotated[str, _about("Why, and what the risk is.")] = ""
    files: Annotated[list[str], _about("Files that it would change.")] = []
    commands: Annotated[list[str], _about("Commands that it would run.")] = []


class Wait(OfPlan, frozen=True):
    seconds: Annotated[int, _about(f"How long to wait: 45 by default, {LONGEST_WAIT} at most.")] = 45


TYPED: dict[str, tuple[Any, str]] = {
    "read_plan": (OfPlan, "This session's plan, with its steps, the user's feedback and the pictures in it."),
    "create_plan": (NewPlan, "Create a plan for this session. Its first step is then in progress."),
    "update_step": (
        StepChange,
        "Finish a step or go to one. Finishing starts the next, and the last completes the plan.",
    ),
    "ask_approval": (Approval, "Ask the user to approve the step in progress. The plan stays there until they do."),
    "wait_for_decision": (
        Wait,
        "Wait for the user's answer: approved, changes_requested, rejected, or still pending. It also returns when "
        "the user writes or edits the plan. Do what its `next` says.",
    ),
}


def _for_mcp(name: str, description: str, schema: dict[str, Any], **hints: bool) -> dict[str, Any]:
    session = {SESSION: _text("Leave it out, unless you were told this session's id.")}
    schema = schema | {"properties": schema["properties"] | session}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}


def _typed_tool(name: str, kind: Any, description: str) -> dict[str, Any]:
    schema = msgspec.json.schema(kind)["$defs"][kind.__name__]
    hints = {"readOnlyHint": kind in (OfPlan, Wait), "destructiveHint": False, "openWorldHint": False}
    return _for_mcp(name, description, schema, **hints)


FOR_MCP = [_typed_tool(name, *rest) for name, rest in TYPED.items()]
FOR_MCP += [_for_mcp(*each.values()) for each in TOOLS if each["name"] != RESOURCES]
