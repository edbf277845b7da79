"""The delivery state that the thread shows for a user's feedback. Only "Delivered" means that the model has it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext as _

from plans.feedback import requests
from rabisite.manager import wire
from rabisite.sessions import messages
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Message, Session

State, Place = Message.State, Message.Place


@dataclass(frozen=True)
class Delivery:
    state: str  # A message's, or "recorded".
    word: str
    why: str = ""
    actions: tuple[str, ...] = ()  # of: again, now, withdraw, run, settle
    is_stuck: bool = False
    attempt: str = ""  # Ties a click to what was shown, so that a late second click does nothing.


def of(
    record: wire.Feedback,
    feedback: Sequence[wire.Feedback],
    message: Message | None,
    session: Session | None,
    now: datetime,
) -> Delivery:
    if message:
        return of_message(message, session, now)
    if requests.reply_to(record, feedback):
        return Delivery(State.RECEIVED, _("Delivered"))
    if record.delivery_status == "failed" and requests.later_verdicts(record, feedback):
        return Delivery(State.WITHDRAWN, _("Replaced"), str(AgentError(Fault.REPLACED)))
    return _by_the_manager(record)


def of_message(message: Message, session: Session | None, now: datetime) -> Delivery:
    word, why, actions = _in_words(message, session, now)
    state = State.UNCERTAIN if message.is_uncertain(now) else message.state
    return Delivery(state, word, why, actions, message.is_stuck(session, now), str(message.attempt))


def _by_the_manager(record: wire.Feedback) -> Delivery:
    if record.delivery_status == "delivered":
        why = _("The Manager passed it to the session, and cannot say whether the model has it.")
        return Delivery(State.HANDED, _("Handed over"), why)
    if record.delivery_status == "pending":
        return Delivery(State.QUEUED, _("Queued"), _("The Manager is passing it on."))
    if record.delivery_status == "failed":
        return Delivery(State.REFUSED, _("Not delivered"), record.delivery_message, ("again",), True, record.updated_at)
    return Delivery("recorded", _("Recorded only"))


def _in_words(message: Message, session: Session | None, now: datetime) -> tuple[str, str, tuple[str, ...]]:
    if message.is_uncertain(now) and message.command:
        why = _("Look in the session to see whether it has run.")
        return _("Unconfirmed"), f"{message.error} {why}", ("settle",)
    if message.is_uncertain(now):
        why = _("Look in the session for this id: %(id)s") % {"id": message.delivery_id}
        return _("Unconfirmed"), f"{message.error} {why}", ("settle",)
    match message.state:
        case State.RECEIVED if message.command:
            return _("Command run"), "", ()
        case State.REFUSED if message.command:
            return _("Not run"), str(message.error), ("again", "withdraw")
        case State.RECEIVED if message.showing == Message.Showing.DUE:
            return _("Text delivered"), _("The model has not been seen to get the pictures yet."), ()
        case State.RECEIVED if message.showing == Message.Showing.FAILED:
            why = _("A picture was not shown to the model. It is unreadable or too large, or the model takes none.")
            return _("Text delivered"), why, ()
        case State.RECEIVED:
            return _("Delivered"), "", ()
        case State.REFUSED:
            return _("Not delivered"), str(message.error), ("again", "withdraw")
        case State.WITHDRAWN if message.is_replaced:
            return _("Replaced"), str(AgentError(Fault.REPLACED)), ()
        case State.WITHDRAWN:
            return _("Withdrawn"), str(message.error), ("again",)
        case State.QUEUED if _can_be_hurried(message, session):
            return _("Queued"), _why_queued(message, session), ("now", "withdraw")
        case State.QUEUED:
            return _("Queued"), _why_queued(message, session), ("withdraw",)
        case State.SENDING:
            return _("Queued"), "", ()
    return _of_handed(message, session)


def _can_be_hurried(message: Message, session: Session | None) -> bool:
    return bool(session and session.can_be_steered and message.waits_for_turns_end and not message.command)


def _why_queued(message: Message, session: Session | None) -> str:
    if session is None:
        return _("It waits until the plan has a session that can take it.")
    if not session.host.is_connected:
        return _("It is sent when the agent is back.")
    if session.reported == Session.State.ENDED:
        return _("It is sent when the session is resumed.")
    if not session.can_be_woken and session.agent.has_connection:
        return str(AgentError(session.agent.refusal))
    if not session.can_be_woken:
        return _("The session takes it when it next stops or is prompted.")
    if not messages.is_due(message, session):
        return _("It follows the turn that is running.")
    return _("It did not arrive, and is being sent again.") if message.fault == Fault.LOST else ""


def _of_handed(message: Message, session: Session | None) -> tuple[str, str, tuple[str, ...]]:
    is_connected = session is not None and session.host.is_connected
    run = ("run",) if session and is_connected and session.agent.has_queue else ()
    if message.place == Place.STOPPED:
        return _("Queued"), _("The session was stopped, and left it in its queue."), run
    if message.place == Place.UNANSWERED:
        return _("Handed over"), _("The turn ended before the model answered."), run
    if message.place == Place.QUEUE and is_connected and session and not (run or session.is_in_turn):
        return _("Queued"), _("It is in the agent's own queue."), ()
    if message.place == Place.QUEUE and is_connected and message.is_urgent:
        return _("Queued"), _("It enters the turn after the agent's present step."), ()
    if message.place == Place.QUEUE and is_connected:
        return _("Queued"), _("It follows the turn that is running."), ()
    if message.place == Place.QUEUE:
        return _("Queued"), _("The agent went away first. If it has dropped this, it is sent again."), ()
    return _("Handed over"), _("The agent has it. Its model has not been seen to answer yet."), ()
