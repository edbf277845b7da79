"""What happened in a session since the user left it. All of it comes from records, none from a model."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from plans.cache import freshness
from plans.checks import verdicts
from plans.lookup import naming
from plans.models import Need, PlanSummary, Receipt, Task
from rabisite.manager import key_of, wire
from rabisite.runtime.preferences import in_both
from rabisite.sessions.changes import reading
from rabisite.sessions.models import Session, Span
from recap.models import Absence

Change = dict[str, Any]

_KINDS = ("question", "approval", "failure", "status", "steps", "files", "sends")
_ASKING = (Need.APPROVAL, Need.QUESTION)
_PLANS = 8  # A secretary may have thousands.
_STEPS = 5  # named in one line
_FILES = 5
_TITLE_LIMIT = 120
_SPLIT_TAKES = timedelta(seconds=3)


def plans_of(session_id: str) -> QuerySet[PlanSummary]:
    """The latest few, with all that is cached of each."""
    bound = PlanSummary.objects.filter(bindings__source=freshness.read().source, bindings__session_id=session_id)
    return bound.select_related("detail", "listing").order_by("-updated_at")[:_PLANS]


def standing(session_id: str) -> dict[str, Any]:
    """A snapshot of the plans, to compare with when the user returns."""
    found = {}
    for row in plans_of(session_id):
        whole = None if row.is_outdated else row.cached_detail.whole
        found[key_of(row.key)] = {
            "status": row.summary.status_key,
            "label": in_both(partial(naming.status_label, row.summary)),
            "done": whole and [step.id for step in whole.steps if step.done],
        }
    return found


def since(absence: Absence, session: Session) -> list[Change]:
    """The most pressing first."""
    rows = list(plans_of(session.session_id))
    found = [*_of_turns(absence, session), *_of_checks(absence, session), *_of_files(absence, session)]
    for row in rows:
        found += _of_plan(row, absence, f"{_brief(row.summary.name)}: " if len(rows) > 1 else "")
    return sorted(found, key=lambda each: _KINDS.index(each["kind"]))


def still_true(session_id: str, listed: list[Change]) -> tuple[Change, ...]:
    """Drop the plans' requests from the list if none is waiting any more."""
    rest = tuple(each for each in listed if each["kind"] != "approval")
    is_waiting = len(rest) < len(listed) and any(row.listing.need in _ASKING for row in plans_of(session_id))
    return tuple(listed) if is_waiting else rest


def _of_turns(absence: Absence, session: Session) -> Iterator[Change]:
    sends = Receipt.objects.filter(session_id=session.session_id, counted_at__gt=absence.since)
    sends = sends.exclude(kind=Receipt.Kind.START)
    sent = list(sends.accepted().values_list("kind", "ending"))
    failed = sum(ending in Session.FAILURES for _kind, ending in sent)
    by_rule = sum(kind == Receipt.Kind.RULE for kind, _ending in sent)
    if session.waits_since:
        yield _change("question", lambda: _("The agent waits for your answer."))
    if session.has_failed and session.ended_at and session.ended_at > absence.since:
        code = f" ({session.ending_code})" if session.ending_code else ""
        yield _change("failure", lambda: _("The last turn failed.") + code)
    elif failed:
        yield _change("failure", lambda: _("Automatic turns that failed: %(number)s") % {"number": failed})
    if by_rule:
        yield _change("sends", lambda: _("Prompts sent by rule: %(number)s") % {"number": by_rule})


def _of_checks(absence: Absence, session: Session) -> Iterator[Change]:
    """Its plan may be finished although its checks fail."""
    task = Task.objects.filter(session_id=session.session_id).first()
    failure = verdicts.of(task, session, timezone.now()).standing_failure if task else None
    if failure and failure.ended_at and failure.ended_at > absence.since:
        yield _change("failure", lambda: _("Checks fail"))


def _of_files(absence: Absence, session: Session) -> Iterator[Change]:
    # A running turn is split a moment after the user leaves. The part before that is one that they saw.
    is_later = Q(started_at__gte=absence.since) | Q(ended_at__gt=absence.since + _SPLIT_TAKES) | Q(ended_at=None)
    spans = list(Span.objects.filter(is_later, turn__session_id=session.session_id).select_related("turn"))
    changed = reading.of(spans)
    if paths := changed.paths:
        named = " · ".join(map(_brief, paths[:_FILES]))
        values = {"files": named, "more": len(paths) - _FILES, "added": changed.added, "removed": changed.removed}
        if len(paths) > _FILES:
            yield _change("files", lambda: _("Changed: %(files)s and %(more)s more (+%(added)s −%(removed)s)") % values)
        else:
            yield _change("files", lambda: _("Changed: %(files)s (+%(added)s −%(removed)s)") % values)
        if any(reading.neighbours_of(spans).values()):
            yield _change("files", lambda: _("Another session worked in the same folder at the same time."))


def _of_plan(row: PlanSummary, absence: Absence, prefix: str) -> Iterator[Change]:
    plan, before = row.summary, absence.plans.get(key_of(row.key), {})
    request = f" {_brief(row.listing.need_text)}".rstrip()
    if row.listing.need == Need.APPROVAL:
        yield _change("approval", lambda: prefix + _("An approval waits for you.") + request)
    if row.listing.need == Need.QUESTION:
        yield _change("approval", lambda: prefix + _("The agent waits for your answer.") + request)
    if before and before["status"] != plan.status_key:
        after = in_both(partial(naming.status_label, plan))
        lead = in_both(lambda: prefix + _("Status: "))
        yield {"kind": "status", "text": {key: f"{lead[key]}{before['label'][key]} → {after[key]}" for key in lead}}
    whole = row.cached_detail.whole
    steps = [step for step in (whole.steps if whole else ()) if _is_newly_done(step, absence, before.get("done"))]
    if steps:
        named = " · ".join(_brief(step.title or step.id) for step in steps[:_STEPS])
        more = f" +{len(steps) - _STEPS}" if len(steps) > _STEPS else ""
        yield _change("steps", lambda: prefix + _("Finished: %(steps)s") % {"steps": named + more})


def _is_newly_done(step: wire.Step, absence: Absence, done_before: list[str] | None) -> bool:
    if done_before is not None:
        return step.done and step.id not in done_before
    return bool(step.completed and step.completed > absence.since)


def _change(kind: str, text: Callable[[], str]) -> Change:
    return {"kind": kind, "text": in_both(text)}


def _brief(text: str) -> str:
    line = " ".join(text[: 4 * _TITLE_LIMIT].split())
    return line if len(line) <= _TITLE_LIMIT else line[: _TITLE_LIMIT - 1] + "…"
