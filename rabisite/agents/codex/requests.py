"""The requests of Codex's server in the site's shape, and the answers in the server's. Pure."""

import shlex
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from rabisite.agents.codex import effects
from rabisite.agents.shared import mcp_forms
from rabisite.agents.shared.records import blocks_in, object_at, text_at
from rabisite.manager import key_of
from rabisite.runtime.strings import Json
from rabisite.sessions import asks, shell_wrappers
from rabisite.sessions.asks import AgentAnswer, AgentAsk, AlwaysChoice, Argument

QUESTION = "item/tool/requestUserInput"
COMMAND = "item/commandExecution/requestApproval"
EDIT = "item/fileChange/requestApproval"
ACCESS = "item/permissions/requestApproval"
MCP = "mcpServer/elicitation/request"
FOR_A_PERSON = (QUESTION, COMMAND, EDIT, ACCESS, MCP)

# Bookkeeping, or drawn in another place.
_NOT_ARGUMENTS = {
    *("kind", "threadId", "turnId", "itemId", "approvalId", "startedAtMs", "environmentId", "reason"),
    *("commandActions", "availableDecisions", "proposedExecpolicyAmendment", "proposedNetworkPolicyAmendments"),
}
_FOR_THE_SESSION = AlwaysChoice("session", "acceptForSession")
_STOP = AlwaysChoice("stop", "cancel", verdict="deny")
_WHOLE_FILES = {"add": ("Add", "+"), "delete": ("Delete", "-")}

Changes = Mapping[str, list[Json]]  # of each edit under way, by its item's id


def name_of(request: Json) -> str:
    return key_of(request["id"], request["params"].get("turnId"), request["params"].get("itemId"))


def changes_in(items: Any) -> dict[str, list[Json]]:
    edits = (each for each in blocks_in(items) if each.get("type") == "fileChange")
    return {text_at(each, "id"): blocks_in(each.get("changes")) for each in edits}


def ask_of(request: Json, changes: Changes) -> AgentAsk:
    params, method = request["params"], request["method"]
    reason, shown = text_at(params, "reason"), asks.arguments_of(_shown(params))
    if method == QUESTION:
        ask = asks.of_questions(params.get("questions"))
    elif method == COMMAND:
        choices = tuple(filter(None, map(_choice, params.get("availableDecisions") or ())))
        ask = AgentAsk("permission", "Bash", reason, shown, choices=choices)
        if params.get("kind") == "writeStdin":  # The text goes to a program that already runs.
            ask = replace(ask, tool="write_stdin")
    elif method == EDIT:  # The request names only the item that has the patch.
        edited = changes.get(text_at(params, "itemId"), [])
        arguments = tuple(argument for each in edited for argument in _arguments_of_change(each)) + shown
        ask = AgentAsk("permission", "apply_patch", reason, arguments, choices=(_FOR_THE_SESSION, _STOP))
        ask = replace(ask, is_partial=not edited, effects=effects.of_changes(edited))
    elif method == ACCESS:
        ask = AgentAsk("permission", "request_permissions", reason, shown, choices=(_FOR_THE_SESSION,))
    else:
        ask = _ask_of_a_server(params)
    return replace(asks.within_limit(ask), original={"name": name_of(request)})


def result_for(request: Json, ask: AgentAsk, answer: AgentAnswer) -> Json:
    params, method = request["params"], request["method"]
    choice = None
    if answer.choice is not None:
        choice = ask.choices[answer.choice]
    if method == MCP:
        result = mcp_forms.result_for(_ask_of_a_server(params), answer)
        if choice:
            result["_meta"] = {"persist": choice.value}
        return result
    if answer.verdict == asks.DENY and not choice:
        refusals: dict[str, Json] = {QUESTION: {"answers": {}}, ACCESS: {"permissions": {}, "scope": "turn"}}
        return refusals.get(method, {"decision": "decline"})
    if method == QUESTION:
        pairs = zip(ask.questions, answer.answers, strict=True)
        return {"answers": {question.id: {"answers": each.parts} for question, each in pairs}}
    if method == ACCESS:
        return {"permissions": params["permissions"], "scope": "session" if choice else "turn"}
    return {"decision": choice.value if choice else "accept"}


def grants_for(request: Json, changes: Changes) -> list[str]:
    """Names for all that "allow for this session" would cover, as Codex itself understands that."""
    params, method = request["params"], request["method"]
    if method == EDIT:
        paths = [path for each in changes.get(text_at(params, "itemId"), []) for path in _paths_of(each)]
        return [key_of(method, each, params.get("grantRoot")) for each in paths]
    if method == MCP:
        tool = text_at(params.get("_meta"), "tool_name") or params.get("message")
        return [key_of(method, params.get("serverName"), tool)]
    if host := params.get("networkApprovalContext"):
        return [key_of(method, host)]
    return [key_of(method, _shown(params))]


def _shown(params: Json) -> Json:
    shown = {name: value for name, value in params.items() if name not in _NOT_ARGUMENTS and value is not None}
    if params.get("environmentId") not in (None, "local"):  # It would run somewhere else.
        shown["environmentId"] = params["environmentId"]
    return shown


def _paths_of(change: Json) -> list[str]:
    return list(filter(None, [text_at(change, "path"), text_at(change.get("kind"), "move_path")]))


def _arguments_of_change(change: Json) -> tuple[Argument, Argument]:
    patch = text_at(change, "diff")
    # A file that is added or deleted comes as its plain content.
    if whole := _WHOLE_FILES.get(text_at(change.get("kind"), "type")):
        verb, sign = whole
        patch = "".join([f"*** {verb} File\n", *(sign + each for each in patch.splitlines(keepends=True))])
    return Argument("file_path", " → ".join(_paths_of(change))), Argument("patch", patch)


def _ask_of_a_server(params: Json) -> AgentAsk:
    """An MCP server's form. Codex asks whether to call an MCP tool with an empty one."""
    server, about = text_at(params, "serverName"), object_at(params, "_meta")
    message = text_at(params, "message") or text_at(params, "description")
    ask = mcp_forms.ask_of(server, message, params.get("requestedSchema"), text_at(params, "url"))
    if ask.kind != "permission" or "codex_approval_kind" not in about:
        return ask
    tool = f"{server} {text_at(about, 'tool_name')}".strip()
    lasting = (AlwaysChoice("session", "session"), AlwaysChoice("rule", "always", tool, "user"))
    offered = about.get("persist")
    if not isinstance(offered, list):
        offered = [offered]
    choices = tuple(each for each in lasting if each.value in offered)
    return replace(ask, arguments=ask.arguments + asks.arguments_of(object_at(about, "tool_params")), choices=choices)


def _prefix_of(words: list[Any]) -> str:
    """A rule for a whole script covers only that script."""
    prefix = shlex.join(map(str, words))
    script, _shell = shell_wrappers.unwrapped(prefix, "posix")
    if script != prefix:
        return script
    return f"{prefix} …"


def _choice(decision: Any) -> AlwaysChoice | None:
    match decision:
        case "acceptForSession":
            return _FOR_THE_SESSION
        case {"acceptWithExecpolicyAmendment": {"execpolicy_amendment": [*words]}}:
            return AlwaysChoice("rule", decision, _prefix_of(words), "user")
        case {"applyNetworkPolicyAmendment": {"network_policy_amendment": {"action": "allow", "host": str(host)}}}:
            return AlwaysChoice("rule", decision, host, "user")
        case {"applyNetworkPolicyAmendment": {"network_policy_amendment": {"action": "deny", "host": str(host)}}}:
            return AlwaysChoice("rule", decision, host, "user", "deny")
        case "cancel":
            return _STOP
    return None
