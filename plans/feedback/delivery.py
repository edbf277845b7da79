"""From a user's feedback to a message for the plan's session: the one path, on every Manager and for every agent."""

from collections.abc import Collection, Sequence

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import translation
from django.utils.text import Truncator
from msgspec.structs import replace

from plans.feedback import files, requests, wording
from plans.models import PlanKey, Submission
from rabisite.manager import decisions, key_of, wire
from rabisite.manager.decisions import Verdict
from rabisite.runtime import live, preferences
from rabisite.sessions import catalogue, messages, topics
from rabisite.sessions.models import Message, Session
from rabisite.sessions.retention import FEEDBACK_PREFIX

State = Message.State

_UNDELIVERED = ("record_only", "failed")
_WITH_THE_SITE = (State.QUEUED, State.REFUSED, State.WITHDRAWN)
_NOT_RECEIVED = [each for each in State.values if each != State.RECEIVED]
_NAME_LIMIT = 100


def messages_of(key: PlanKey, among_the_received: Collection[str] | None = None) -> dict[str, Message]:
    """By the id of the feedback that each carries. Of those that are over, only these ids may be wanted."""
    rows = Message.objects.filter(**key._asdict())
    if among_the_received is not None:
        is_over = Q(state__in=(State.RECEIVED, State.WITHDRAWN))
        rows = rows.filter(~is_over | Q(feedback_id__in=among_the_received))
    return {each.feedback_id: each for each in rows.order_by("pk")}


def recipient_id(plan: wire.Plan | wire.Summary) -> str:
    binding = plan.task_binding or plan.secretary_binding
    return binding.session_id if binding else ""


def recipient(plan: wire.Plan) -> Session | None:
    """The plan's session, if the site itself reaches it and so can see what its model gets."""
    session = catalogue.find(recipient_id(plan))
    return session if session and session.agent.can_trace else None


def is_left_to_manager(plan: wire.Plan) -> bool:
    """Rabi delivers where the site cannot. It also keeps a plan's secretary informed, if it can wake the session."""
    session = recipient(plan)
    return session is None or (bool(plan.secretary_binding) and session.agent.is_reached_by_managers)


def sender_of(plan: wire.Plan) -> dict[str, str]:
    return {"type": "plan", "planName": Truncator(plan.name).chars(_NAME_LIMIT), "planId": plan.id}


def queue(key: PlanKey, plan: wire.Plan, record: wire.Feedback) -> Message:
    sent = Submission.objects.of_plan(key).filter(feedback_id=record.id, basis="").first() or Submission()
    # Feedback from elsewhere was written on no page of the site, so its language is a guess.
    language = sent.language or preferences.language_in(decisions.split(record)[1])
    session_id, sender = sent.session_id or recipient_id(plan), sender_of(plan)
    with translation.override(language):
        body = wording.message(key, plan, record)
    about = key._asdict() | {"feedback_id": record.id, "kind": _kind_of(record), "language": language}
    about["is_addressed"] = bool(sent.session_id)
    if pictures := files.pictures_in(record):
        about |= {"picture_files": pictures, "showing": Message.Showing.DUE}
    message = messages.queue(_message_id(key, record), session_id, body, sender, **about)
    if not message.feedback_id:  # Format 1 kept only its id and its state.
        state = State.QUEUED if message.state == State.REFUSED else message.state
        body = "" if state == State.RECEIVED else body
        message.move(state, [message.state], body=body, sender=sender, may_resend=True, **about)
    return message


@transaction.atomic
def queue_messages(key: PlanKey, plan: wire.Plan, feedback: Sequence[wire.Feedback]) -> None:
    """Queue a message for each piece of feedback in this thread that the site has to deliver."""
    written = [each for each in reversed(feedback) if each.author == "user"]
    if not written:
        return
    known, session = messages_of(key), recipient(plan)
    owed = Submission.objects.of_plan(key).filter(owes_message=True, feedback_id__in=[each.id for each in written])
    ours = set(owed.values_list("feedback_id", flat=True))
    ours |= _handed_by_format_1(key, [each for each in written if each.id not in known])
    replied = {each.id.removeprefix("response-") for each in feedback if each.id.startswith("response-")}
    for record in written:
        # No Manager reaches this session, so the site also delivers feedback written elsewhere.
        is_ours_alone = session is not None and not session.agent.is_reached_by_managers
        is_stuck = is_ours_alone and record.delivery_status in _UNDELIVERED
        if record.id in replied:
            if message := known.get(record.id):  # The agent has read it in the thread.
                message.move(State.RECEIVED, _NOT_RECEIVED, body="", place="", fault="", detail="")
        elif record.id not in known and (record.id in ours or is_stuck):
            queue(key, plan, record)
    owed.update(owes_message=False)
    retire_replaced(key, feedback)


def retire_replaced(key: PlanKey, feedback: Sequence[wire.Feedback]) -> None:
    """An approval that the user has overruled would start work that they do not want, so it is stopped on its way.

    Any other decision that was replaced does no harm in its turn, and its note still counts. It is never sent again.
    """
    for message, record in _undelivered_decisions(key, feedback):
        later = requests.later_verdicts(record, feedback)
        is_overruled = decisions.approves(record) and later - {Verdict.APPROVED}
        if is_overruled or (later and message.state in (State.REFUSED, State.WITHDRAWN)):
            messages.replace(message)


@transaction.atomic
def retire_approvals(key: PlanKey, step_ids: Collection[str], feedback: Sequence[wire.Feedback]) -> None:
    """Stop the approvals of steps that the user has just reworded, finished or removed."""
    for message, record in _undelivered_decisions(key, feedback):
        if record.step_id in step_ids and decisions.approves(record):
            messages.replace(message)


def _undelivered_decisions(key: PlanKey, feedback: Sequence[wire.Feedback]) -> list[tuple[Message, wire.Feedback]]:
    decided = {each.id: each for each in feedback if decisions.split(each)[0]}
    if not decided:
        return []
    rows = Message.objects.filter(**key._asdict(), state__in=_NOT_RECEIVED, is_replaced=False)
    return [(each, decided[each.feedback_id]) for each in rows if each.feedback_id in decided]


def with_deliveries(key: PlanKey, feedback: Sequence[wire.Feedback]) -> list[wire.Feedback]:
    """Rabi does not hear of the site's deliveries, so the cache adds them."""
    known = messages_of(key) if feedback else {}
    return [_with_delivery(each, known[each.id]) if each.id in known else each for each in feedback]


def follow_bindings(source: str, role_id: str, summaries: Collection[wire.Summary]) -> None:
    """Readdress unsent messages to the session that each plan is bound to now."""
    recipients = {each.id: recipient_id(each) for each in summaries}
    for message in _with_the_site(source, role_id, recipients):
        if message.session_id != recipients[message.plan_id] and not message.is_addressed:
            live.publish_on_commit([topics.message(message.session_id)])
            message.move(message.state, [message.state], session_id=recipients[message.plan_id])


def withdraw_all(source: str, role_id: str, plan_ids: Collection[str]) -> None:
    """Withdraw the unsent messages of plans that no longer exist."""
    for message in _with_the_site(source, role_id, plan_ids):
        messages.withdraw(message)


def _with_the_site(source: str, role_id: str, plan_ids: Collection[str]) -> QuerySet[Message]:
    return Message.objects.filter(source=source, role_id=role_id, plan_id__in=plan_ids, state__in=_WITH_THE_SITE)


def _with_delivery(record: wire.Feedback, message: Message) -> wire.Feedback:
    # A rule may pass on feedback that failed, but never what the user took back.
    status = "withdrawn" if message.state == State.WITHDRAWN else message.delivery_status
    return replace(record, delivery_status=status, delivery_message="")


def _message_id(key: PlanKey, record: wire.Feedback) -> str:
    return FEEDBACK_PREFIX + key_of(key, record.id, record.created_at)


def _handed_by_format_1(key: PlanKey, records: Sequence[wire.Feedback]) -> set[str]:
    ids = {_message_id(key, each): each.id for each in records if each.delivery_status in _UNDELIVERED}
    return {ids[each] for each in Message.objects.filter(message_id__in=ids).values_list("message_id", flat=True)}


def _kind_of(record: wire.Feedback) -> str:
    if decisions.split(record)[0]:
        return Message.Kind.DECISION
    is_answer = requests.covered_by(record) or record.kind == "approval_suggestion"
    return Message.Kind.ANSWER if is_answer else Message.Kind.COMMENT
