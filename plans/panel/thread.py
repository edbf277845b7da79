"""The entries of a plan's feedback thread, with what the site itself knows of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from plans.feedback import request_log, requests
from plans.models import PlanKey, PlanRequest, Submission
from plans.panel import deliveries
from plans.panel.deliveries import Delivery
from rabisite.access.callers import THIS_MACHINE
from rabisite.access.models import Act
from rabisite.manager import config, decisions, wire
from rabisite.sessions import catalogue
from rabisite.sessions.models import Message, Session


@dataclass(frozen=True)
class ThreadEntry:
    record: wire.Feedback
    verdict: str
    text: str
    who: str  # Empty unless they were signed in.
    delivery: Delivery | None  # Only the user's feedback is delivered.
    decided: decisions.Ask | None  # The text that a decision covered.
    has_files: bool  # Whether its files can be opened.
    went_to: Session | None


def entries(
    key: PlanKey,
    feedback: Sequence[wire.Feedback],
    whole_thread: Sequence[wire.Feedback],
    messages: Mapping[str, Message],
    now: datetime,
) -> list[ThreadEntry]:
    """Oldest first."""
    if not feedback:
        return []
    reactions = [each for each in whole_thread if each.id.startswith("response-") or each.kind == "approval_suggestion"]
    names, approvals, copied = _names(feedback), _approvals(key, feedback), _with_copies(key, feedback)
    hosted = catalogue.among({each.session_id for each in messages.values()})
    found = []
    for record in reversed(feedback):
        verdict, text = decisions.split(record)
        message = messages.get(record.id)
        session = hosted.get(message.session_id) if message else None
        delivery = deliveries.of(record, reactions, message, session, now) if record.author == "user" else None
        decided = next((approvals[each] for each in requests.covered_by(record) if each in approvals), None)
        has_files = record.id in copied or config.target().serves_feedback_files
        who = names.get(record.id, "")
        found.append(ThreadEntry(record, verdict or "", text, who, delivery, decided, has_files, session))
    return found


def _names(feedback: Sequence[wire.Feedback]) -> dict[str, str]:
    ids = [record.id for record in feedback if record.author == "user"]
    acts = Act.objects.filter(feedback_id__in=ids).exclude(who=THIS_MACHINE).order_by("pk")
    return {each.feedback_id: each.who for each in acts}


def _approvals(key: PlanKey, feedback: Sequence[wire.Feedback]) -> dict[str, decisions.Ask]:
    covered = [fingerprint for record in feedback for fingerprint in requests.covered_by(record)]
    rows = request_log.of(key).filter(kind=PlanRequest.Kind.APPROVAL, fingerprint__in=covered)
    return {each.fingerprint: each.ask for each in rows}


def _with_copies(key: PlanKey, feedback: Sequence[wire.Feedback]) -> set[str]:
    ids = [record.id for record in feedback if record.attachments]
    with_files = Submission.objects.of_plan(key).filter(feedback_id__in=ids, files__position=1)
    return set(with_files.values_list("feedback_id", flat=True))
