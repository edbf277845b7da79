"""The forms of a session. They run code on the owner's machine, so they need the owner."""

from collections.abc import Awaitable, Callable
from functools import wraps

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_GET, require_POST

from plans.cache import freshness
from plans.inbox.overview import Overview
from rabisite.access import callers
from rabisite.manager import wire
from rabisite.pages import answer_forms, session_controls
from rabisite.runtime import cleaning, db, paths, rendering, replies
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue, controls, going_on, messages, requests
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.listing import Group
from rabisite.sessions.models import Message, Session
from rabisite.sessions.runs import upkeep
from recap import absences

# One that queues a message returns it.
Action = Callable[[HttpRequest], Awaitable[Message | None]]

_ONLY_THE_OWNER = gettext_lazy("Only the signed-in owner can answer, reply to or stop a session.")


def _owners_action(act: Action) -> replies.View:
    @require_POST
    @wraps(act)
    async def view(request: HttpRequest) -> HttpResponse:
        if not callers.is_owner(request):
            return _refuse(request, str(_ONLY_THE_OWNER), 403)
        try:
            queued = await act(request)
        except ValidationError as error:
            return _refuse(request, error.messages[0], 422)
        except AgentError as error:
            outcome = _("It is not known whether this arrived.") if error.is_uncertain else _("Nothing was sent.")
            return _refuse(request, f"{outcome} {error}", 409)
        if _is_from_a_command(request):
            return replies.json({"messageId": queued.message_id} if queued else {})
        return rendering.done(request, "home", sessionId=_posted(request, "sessionId"))

    return view


def _is_from_a_command(request: HttpRequest) -> bool:
    return request.headers.get("Accept") == "application/json"


def _refuse(request: HttpRequest, reason: str, status: int) -> HttpResponse:
    if _is_from_a_command(request):
        return replies.failure(status, reason)
    if not rendering.is_fragment(request):  # Without scripts the form is gone, so what was typed comes back.
        typed = [request.POST[name] for name in request.POST if name.partition(":")[0] in ("text", "line")]
        reason = "\n\n".join(filter(None, [reason, *map(str, typed)]))
    return rendering.posted(reason, status)


@_owners_action
async def answer(request: HttpRequest) -> None:
    session = await _session(request)
    asked = await db.read(requests.find, session.session_id, _posted(request, "request"))
    if asked is None or not asked.is_open:
        raise AgentError(Fault.ANSWERED)
    given = answer_forms.answer(asked.agent_ask, request.POST)
    await controls.answer(asked, given, (await request.auser()).get_username())


@_owners_action
async def reply(request: HttpRequest) -> Message:
    session, typed = await _session(request), await in_thread(answer_forms.reply, request)
    queued = await controls.send(session, typed, _nonce(request))
    await db.write(absences.begin, session.session_id, timezone.now())
    return queued


@require_GET
async def commands(request: HttpRequest) -> HttpResponse:
    """What the reply box offers after a slash."""
    if not callers.is_owner(request):
        return replies.failure(403, str(_ONLY_THE_OWNER))
    session_id = cleaning.identifier(request.GET.get("sessionId", ""))[: wire.ID_LIMIT]
    session = await db.read(catalogue.find, session_id)
    if session is None:
        return replies.failure(404, str(AgentError(Fault.NOT_FOUND)))
    try:
        return replies.json(await controls.commands_of(session))
    except AgentError as error:
        return replies.failure(502, str(error))


@_owners_action
async def send_notes(request: HttpRequest) -> None:
    session, text = await _session(request), answer_forms.notes_on_changes(request.POST)
    await db.write(controls.reply, session, text, _nonce(request))
    await db.write(absences.begin, session.session_id, timezone.now())


def _nonce(request: HttpRequest) -> str:
    if nonce := _posted(request, "nonce"):
        return nonce
    raise cleaning.incomplete_form()


@_owners_action
async def change_message(request: HttpRequest) -> None:
    own = Message.objects.filter(session_id=_posted(request, "sessionId"), message_id=_posted(request, "message"))
    message, action = await db.read(own.first), _posted(request, "do")
    if message is None:
        raise cleaning.incomplete_form()
    # A late second click does nothing. These two hold for whichever attempt still waits.
    if action not in ("withdraw", "now") and str(message.attempt) != _posted(request, "attempt"):
        return
    if action == "again" and message.kind == Message.Kind.REPLY:
        await db.write(controls.send_again, message)
    elif not await messages.act_on(message, action):
        raise cleaning.incomplete_form()
    if action == "withdraw" and message.state != Message.State.WITHDRAWN:
        raise ValidationError(_("It is too late to withdraw it: it has left for the agent."))


@_owners_action
async def change(request: HttpRequest) -> None:
    action = _posted(request, "do")
    if action == "done-ended":
        await db.write(_put_away_the_ended, paths.workspace_identity(request.POST.get("repository", "")))
        return
    session, turn = await _session(request), _posted(request, "turn")
    match action:
        case "stop":
            if not await controls.stop(session.session_id, turn):
                raise ValidationError(_("That turn has already ended."))
        case "resume":
            if turn == controls.turn_of(session):  # The turn stands for the nonce, so two clicks send one reply.
                await db.write(controls.reply, session, _("You were interrupted. Go on from where you were."), turn)
        case "go-on":
            if not await db.write(going_on.ask_for, session, turn):
                raise ValidationError(_("It no longer waits at that limit, or cannot be woken from here."))
        case "stay":
            await db.write(_keep_from_going_on, session)
        case "release":  # An agent may refuse to open a session in a terminal while another process has it.
            await db.write(going_on.cancel, session.session_id)
            await db.write(upkeep.release, session.session_id)
        case "done":
            await db.write(_put_away, session, turn)
        case "restore":
            await db.write(controls.bring_back, session)
        case _other:
            raise cleaning.incomplete_form()


def _keep_from_going_on(session: Session) -> None:
    going_on.cancel(session.session_id)
    session.reload()
    if session.goes_on_at or session.is_in_turn:
        raise ValidationError(_("It has already gone on. You can stop its turn."))


def _put_away(session: Session, turn: str) -> None:
    outbox = session_controls.of(session, timezone.now()).outbox
    if any(delivery.is_stuck and "withdraw" in delivery.actions for _message, delivery in outbox):
        raise ValidationError(_("First send or withdraw what has not reached it."))
    if not controls.put_away_after(session.session_id, turn):
        raise ValidationError(_("It has gone on since, so it stays in the list."))


def _put_away_the_ended(repository: str) -> None:
    ended = Overview(freshness.read().source, timezone.now(), repository).rows.filter(group=Group.ENDED)
    controls.put_away(Session.objects.filter(pk__in=ended.values("pk")))


async def _session(request: HttpRequest) -> Session:
    if session := await db.read(catalogue.find, _posted(request, "sessionId")):
        return session
    raise AgentError(Fault.NOT_FOUND)


def _posted(request: HttpRequest, name: str) -> str:
    return cleaning.identifier(request.POST.get(name, ""))[: wire.ID_LIMIT + 1]
