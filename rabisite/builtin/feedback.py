"""Recording feedback. A user's decision takes effect in the same transaction."""

import uuid
from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta

from plans.feedback import requests
from rabisite.builtin import delivery, documents, files, gate, present, store
from rabisite.builtin.catalogue import Catalogue
from rabisite.builtin.documents import Document
from rabisite.builtin.errors import Refusal, Stale
from rabisite.builtin.models import Feedback, Plan
from rabisite.manager import decisions, wire
from rabisite.manager.wire import Wire


class _Posted(Wire, frozen=True):
    text: str
    feedback_id: Annotated[str, Meta(max_length=220)] = ""
    kind: Literal["guidance", "guidance_response", "approval_suggestion", "approval_response"] = "approval_suggestion"
    author: Literal["user", "agent", "system"] | None = None
    source: Annotated[str, Meta(max_length=30)] = "api"
    step_id: str = ""
    form_data: dict[str, Any] | None = None
    attachments: Any = None
    notify_agent: bool = True


def record(plan: Plan, body: Any, now: datetime, *, by_agent: bool = False, is_current: bool = True) -> Feedback:
    """`is_current` says that the writer is known to have seen the plan as it is. Only a decision depends on that."""
    posted = documents.checked(body, _Posted)
    if by_agent and (posted.author not in (None, "agent") or not posted.kind.endswith("_response")):
        raise Refusal(
            "Only the user approves and gives guidance. Write as the author agent, "
            "with the kind guidance_response or approval_response."
        )
    text = posted.text.strip()
    if not 0 < decisions.length(text) <= decisions.TEXT_LIMIT:
        raise Refusal(f"Feedback needs a text of 1 to {decisions.TEXT_LIMIT} characters.")
    feedback_id = posted.feedback_id.strip() or f"feedback-{uuid.uuid4()}"
    document = documents.load(plan.document)
    if known := plan.feedback.filter(feedback_id=feedback_id).first():
        if (known.text, known.kind) != (text, posted.kind) or posted.step_id not in ("", known.step_id):
            raise Refusal(f"Feedback id already exists with different content: {feedback_id}")
        delivery.send_again(known)
        known.refresh_from_db()
        return known
    step = _step_of(posted, document)
    uploads = files.parse(posted.attachments, scope=feedback_id)
    is_reply = posted.kind.endswith("_response")
    feedback = Feedback(
        plan=plan,
        feedback_id=feedback_id,
        kind=posted.kind,
        author=posted.author or ("agent" if is_reply or posted.source == "agent" else "user"),
        source=posted.source,
        text=text,
        step_id=step.id if step else "",
        step_title=step.title if step else "",
        form_data=posted.form_data,
        attachments=documents.as_json([upload.described for upload in uploads]),
        created_at=now,
    )
    as_read = documents.checked(present.feedback(feedback), wire.Feedback)
    if verdict := decisions.split(as_read)[0]:
        _check_what_was_seen(plan, as_read, is_current=is_current)
        _check_decision(plan, document, posted, feedback)
        store.save(plan, gate.decide(document, verdict, Catalogue.of(plan.persona)), now)
        feedback.created_at = plan.updated_at
    else:
        plan.revision = uuid.uuid4()
        plan.save(update_fields=["revision"])
    feedback.save()
    files.keep(plan, uploads, feedback)
    if feedback.author == "user" and posted.notify_agent:
        delivery.queue(feedback)
        feedback.refresh_from_db(fields=["updated_at"])
    delivery.announce(plan.persona.role_id, plan.plan_id, feedback_id)
    return feedback


def _step_of(posted: _Posted, document: Document) -> documents.StoredStep | None:
    if posted.kind.startswith("guidance"):
        if posted.step_id:
            raise Refusal("Guidance is about the whole plan and takes no stepId.")
        return None
    step = document.step(posted.step_id or document.current_step_id)
    if posted.step_id and step is None:
        raise Refusal(f"Plan step not found: {posted.step_id}")
    return step


def _check_what_was_seen(plan: Plan, decision: wire.Feedback, *, is_current: bool) -> None:
    """The panel names the request in the decision's id, so the agent's other writes are no conflict for it."""
    covered = requests.covered_by(decision)
    if not (covered or is_current):
        raise Refusal("Send the plan's ETag, from a GET, in the header If-Match.")
    ask = decisions.ask_of(present.typed(plan))
    if covered and not (ask and ask.request and requests.fingerprint_of(requests.parts_of(ask)[0]) in covered):
        raise Stale("The approval request has changed. Read the plan again before deciding.")


def _check_decision(plan: Plan, document: Document, posted: _Posted, feedback: Feedback) -> None:
    step = document.step(document.current_step_id)
    if not (step and step.id == feedback.step_id and gate.takes_decision(document, plan.status.role)):
        raise Refusal("This step is not waiting for a decision.")
    echoed = (posted.form_data or {}).get("approvalContract")
    if echoed is not None and documents.checked(echoed, documents.StoredRequest) != step.approval_request:
        raise Refusal("The approval request has changed. Read the plan again before deciding.")
