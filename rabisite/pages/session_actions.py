"""The forms of a session's row. They run code on the owner's machine, so they need the owner."""

from collections.abc import Awaitable, Callable
from functools import wraps

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from rabisite.access import callers
from rabisite.manager import wire
from rabisite.pages import answer_forms
from rabisite.runtime import cleaning, db, paths, rendering, replies
from rabisite.sessions import catalogue, controls, listing, messages, requests
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.listing import Group
from rabisite.sessions.models import Message, Session
from recap import absences

Action = Callable[[HttpRequest], Awaitable[None]]


def _owners_action(act: Action) -> replies.View:
    @require_POST
    @wraps(act)
    async def view(request: HttpRequest) -> HttpResponse:
        if not callers.is_owner(request):
            return _refuse(request, _("Only the signed-in owner can answer, reply to or stop a session."), 403)
        try:
            await act(request)
        except ValidationError as error:
            return _refuse(request, error.messages[0], 422)
        except AgentError as error:
            outcome = _("It is not known whether this arrived.") if error.is_uncertain else _("Nothing was sent.")
            return _refuse(request, f"{outcome} {error}", 409)
        return rendering.done(request, "home")

    return view


def _refuse(request: HttpRequest, reason: str, status: int) -> HttpResponse:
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
async def reply(request: HttpRequest) -> None:
    await _send(request, await _session(request), answer_forms.reply(request.POST))


@_owners_action
async def send_notes(request: HttpRequest) -> None:
    await _send(request, await _session(request), answer_forms.notes_on_changes(request.POST))


async def _send(request: HttpRequest, session: Session, text: str) -> None:
    if not _posted(request, "nonce"):
        raise cleaning.incomplete_form()
    await db.write(controls.reply, session, text, _posted(request, "nonce"))
    await db.write(absences.begin, session.session_id, timezone.now())


@_owners_action
async def change_message(request: HttpRequest) -> None:
    own = Message.objects.filter(session_id=_posted(request, "sessionId"), message_id=_posted(request, "message"))
    message, action = await db.read(own.first), _posted(request, "do")
    if message is None:
        raise cleaning.incomplete_form()
    # A late second click does nothing. A withdrawal holds for whichever attempt still waits.
    is_current = action == "withdraw" or str(message.attempt) == _posted(request, "attempt")
    if is_current and not await messages.act_on(message, action):
        raise cleaning.incomplete_form()
    if action == "withdraw" and message.state != Message.State.WITHDRAWN:
        raise ValidationError(_("It is too late to withdraw it: it has left for the agent."))


@_owners_action
async def change(request: HttpRequest) -> None:
    action = _posted(request, "do")
    if action == "archive-ended":
        await db.write(_archive_ended, paths.workspace_identity(request.POST.get("repository", "")))
        return
    session, turn = await _session(request), _posted(request, "turn")
    match action:
        case "stop":
            if not await controls.stop(session.session_id, turn):
                raise ValidationError(_("That turn has already ended."))
        case "resume":
            if turn == controls.turn_of(session):  # The turn stands for the nonce, so two clicks send one reply.
                await db.write(controls.reply, session, _("You were interrupted. Go on from where you were."), turn)
        case "dismiss":
            await db.write(controls.dismiss_failure, session, turn)
        case "archive" | "restore":
            await db.write(controls.archive, Session.objects.filter(pk=session.pk), is_wanted=action == "archive")
        case _other:
            raise cleaning.incomplete_form()


def _archive_ended(repository: str) -> None:
    ended = listing.grouped(timezone.now()).filter(group=Group.ENDED)
    if repository:
        ended = ended.filter(repository_key=repository)
    controls.archive(Session.objects.filter(pk__in=ended.values("pk")))


async def _session(request: HttpRequest) -> Session:
    if session := await db.read(catalogue.find, _posted(request, "sessionId")):
        return session
    raise AgentError(Fault.NOT_FOUND)


def _posted(request: HttpRequest, name: str) -> str:
    return cleaning.identifier(request.POST.get(name, ""))[: wire.ID_LIMIT + 1]
