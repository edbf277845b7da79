"""A plan's row in lists: what its summary says, filled in from its detail where that has been read."""

from collections.abc import Sequence

from plans.cache import index
from plans.feedback.standing import standing_of
from plans.models import Listing, Need, PlanBinding, PlanDetail, PlanSummary
from rabisite.manager import wire
from rabisite.runtime import paths, quick_sql

TAG_SEPARATOR = "\n"

_SHOWN = [field.attname for field in Listing._meta.concrete_fields if not field.primary_key]


def save(rows: Sequence[PlanSummary]) -> bool:
    """Make the listings and the index follow these rows, and return whether any listing changed."""
    known = {each.pk: each for each in quick_sql.rows_among(Listing, "plan_id", [row.pk for row in rows])}
    details = {each.plan_id: each for each in quick_sql.rows_among(PlanDetail, "plan_id", known)}
    unread = PlanDetail()
    fresh = [listing_of(row, details.get(row.pk, unread)) for row in rows]
    _place_by_session(fresh)
    changed = [
        each
        for each in fresh
        if each.pk not in known or any(getattr(each, name) != getattr(known[each.pk], name) for name in _SHOWN)
    ]
    Listing.objects.bulk_create([each for each in changed if each.pk not in known])
    for listing in changed:
        if listing.pk in known:
            quick_sql.update(listing, *_SHOWN)
    index.put({row.pk: _tokens(row.summary, listing) for row, listing in zip(rows, fresh, strict=True)})
    return bool(changed)


def listing_of(row: PlanSummary, detail: PlanDetail) -> Listing:
    summary, whole = row.summary, detail.whole
    presentation = summary.presentation
    places = {kind: paths.workspace_identity(each.workspace) for kind, each in summary.bindings.items()}
    tags = dict.fromkeys(filter(None, (" ".join(tag.split()) for tag in summary.keywords)))
    joined = TAG_SEPARATOR.join(["", *tags, ""])
    listing = Listing(
        plan_id=row.pk,
        source=row.source,
        role_id=row.role_id,
        order_id=row.plan_id.lower(),
        status=summary.status_key,
        rank=presentation.rank,
        importance=presentation.importance.level,
        urgency=presentation.urgency.level,
        updated_at=summary.updated,
        in_current=summary.is_current,
        in_plans="plans" in presentation.views,
        in_archived="archived" in presentation.views,
        tags=joined,
        tag_keys=joined.casefold(),
        is_bound=bool(places),
        task_workspace=places.get("task", ""),
        secretary_workspace=places.get("secretary", ""),
        is_terse=summary.is_terse,
    )
    _add_progress(listing, summary, whole)
    _add_need(listing, summary, whole, detail.feedback)
    return listing


def _place_by_session(listings: Sequence[Listing]) -> None:
    """Keep the workspace that `placing` has found for a binding that names none."""
    if unplaced := {each.pk: each for each in listings if each.is_bound and not each.task_workspace}:
        for pk, place in PlanBinding.objects.filter(plan__in=unplaced, is_task=True).values_list(
            "plan_id", "workspace"
        ):
            unplaced[pk].task_workspace = place


def _add_progress(listing: Listing, summary: wire.Summary, whole: wire.Plan | None) -> None:
    if summary.is_terse and whole:
        step = whole.step(whole.current_step_id)
        listing.done_steps, listing.steps, listing.due_at = whole.done_count, len(whole.steps), whole.due
        listing.step_title = step.title if step and not step.done else whole.current_step
    else:
        listing.done_steps, listing.steps, listing.due_at = (
            summary.completed_step_count,
            summary.step_count,
            summary.due,
        )
        preview = summary.current_step_preview
        listing.step_title = preview.title if preview else summary.current_step


def _add_need(
    listing: Listing, summary: wire.Summary, whole: wire.Plan | None, feedback: Sequence[wire.Feedback]
) -> None:
    presentation = summary.presentation
    if not (summary.is_current or (presentation.role == "discussion" and summary.bindings)):
        return
    if whole and (whole.presentation.approval, whole.presentation.role) != (presentation.approval, presentation.role):
        whole = None  # The detail is older than the summary, so ignore it until it is read again.
    standing = standing_of(whole, feedback) if whole else None
    needs_decision = standing.needs_decision if standing else presentation.approval.enabled
    if standing:
        listing.need_version = standing.ask.fingerprint
    if standing and standing.answer:
        failed = standing.answer.delivery_status in ("failed", "withdrawn")
        listing.need = Need.UNDELIVERED if failed else Need.UNHEEDED
        listing.need_version, listing.need_since = standing.answer.id, standing.answer.created
    elif needs_decision:
        listing.need = Need.APPROVAL
        listing.need_text = standing.ask.request.request if standing and standing.ask.request else ""
        listing.need_since = standing.ask.requested if standing else None  # the age that the panel shows
    elif standing and standing.needs_answers:
        listing.need, listing.need_text = Need.QUESTION, standing.open_questions[0].prompt
    elif presentation.role == "informationNeeded":
        listing.need, listing.need_text = Need.QUESTION, _waits_for(whole)
    elif _waits_for(whole) or presentation.role in ("approval", "discussion"):
        listing.need, listing.need_text = Need.BLOCKED, _waits_for(whole)
        listing.need_version = listing.need_text
    if listing.need:
        listing.need_since = listing.need_since or summary.updated


def _waits_for(whole: wire.Plan | None) -> str:
    step = whole.step(whole.current_step_id) if whole else None
    return (whole.waiting_for if whole else "") or (step.waiting_for if step else "")


def _tokens(summary: wire.Summary, listing: Listing) -> str:
    """Index only what people wrote. The Manager's own labels would match every plan."""
    sessions = summary.bindings.values()
    texts = [summary.name, *summary.keywords, listing.step_title, *(each.session_title for each in sessions)]
    return index.tokens_of([*texts, summary.current_step], [summary.id, *(each.session_id for each in sessions)])
