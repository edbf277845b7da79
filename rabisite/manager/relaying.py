"""Any request at all, made for a model's tool under the connection contract, with the Manager's secrets taken out."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from rabisite.manager import config, decisions, decoding, redaction, transport
from rabisite.manager.client import Connection, Outcome, connect
from rabisite.manager.errors import Cause, ManagerError, Problem
from rabisite.manager.transport import Reply


@dataclass(frozen=True)
class RelayRequest:
    method: str
    path: str  # Checked by the caller, and sent as it is.
    is_write: bool
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None
    session_id: str = ""


@dataclass(frozen=True)
class Relayed:
    outcome: Outcome
    connection: Connection | None = None  # None if no Manager was found fit, and so nothing was sent.


async def relay(request: RelayRequest) -> Relayed:
    # /meta is allowed while the Manager is not ready, since it says why.
    is_meta = (request.method, request.path) == ("GET", "/meta")
    try:
        connection = await connect(config.target(), config.budgets(), to_write=request.is_write, ready=not is_meta)
    except ManagerError as error:
        return Relayed(Outcome("refused", error.problem))
    outcome = Outcome("done", None, connection.meta) if is_meta else await _send(connection, request)
    reply = outcome.reply and redaction.cleaned(outcome.reply, request.path)
    return Relayed(replace(outcome, reply=reply), connection)


async def _send(connection: Connection, request: RelayRequest) -> Outcome:
    if not connection.target.is_in_process and _decides(request):  # Rabi takes the author of feedback on trust.
        return Outcome("refused", Problem(Cause.NOT_THE_USER))
    ours = {"Accept-Encoding": "identity", **connection.for_agent(request.session_id).writer_headers}
    if request.is_write:
        ours |= connection.identity.write_headers
    # httpx would send two headers whose names differ only in case.
    headers = {name.lower(): value for name, value in (*request.headers.items(), *ours.items())}
    if request.is_write:
        return await connection.submit(request.method, request.path, _judge, headers=headers, content=request.body)
    try:
        url = connection.origin + request.path
        reply = await transport.exchange(
            request.method, url, connection.remaining, headers=headers, content=request.body
        )
    except ManagerError as error:
        return Outcome("refused", error.problem)
    return _judge(reply, is_write=False)


def _decides(request: RelayRequest) -> bool:
    """An agent may record what a user said in a chat, which Rabi expects of it, but never a decision or an answer."""
    if not (request.body and unquote(request.path.partition("?")[0]).rstrip("/").endswith("/feedback")):
        return False
    with contextlib.suppress(ManagerError):
        body = decoding.parse(request.body)
        return isinstance(body, dict) and decisions.could_decide(body)
    return False


def _judge(reply: Reply, is_write: bool = True) -> Outcome:
    """Unlike the site's own writes, one to any route may succeed with any body."""
    if 200 <= reply.status < 300 and reply.fields.get("code") != -1:
        return Outcome("done", None, reply)
    return Outcome("uncertain" if is_write and reply.may_have_changed else "refused", reply.rejection.problem, reply)
