"""What a row says of a task whose agent is not at work. Green is only for work that has passed its checks."""

from django.utils import timezone
from django.utils.translation import gettext as _

from plans.checks.verdicts import Verdict
from plans.models import Task
from plans.pulls import words as pull_words
from plans.starting.holds import HoldKind
from plans.starting.rows import TaskRow
from rabisite.access import audience
from rabisite.pages.listing.gists import Part
from rabisite.sessions import limit_words
from rabisite.sessions.listing import Group

_BAD = (Task.State.FAILED, "conflict", "failing")


def of(row: TaskRow) -> list[Part]:
    stage, task = row.stage, row.task
    if stage == "failing":
        parts = [Part(row.check_words, tone="bad text")]
        if row.checks.goes_to_the_agent:
            parts.append(Part(_("goes back to the agent")))
        return parts + _of_why(row)
    pull = _of_its_pull_request(row)
    if pull and stage in (Task.State.STARTED, "finished"):
        return pull
    if stage == "finished":
        return [Part(row.finished_word), _of_checks(row), *_of_lines(row)]
    if task.state == Task.State.QUEUED and task.hold == HoldKind.EARLY and task.not_before:
        return [Part(_("Starts at %(time)s") % {"time": limit_words.clock(task.not_before)})]
    tone = ""
    if stage in _BAD:
        tone = "bad"
    elif row.needs_its_owner or row.has_stopped_short:
        tone = "warn"
    parts = [Part(row.word, tone=tone)]
    if row.has_stopped_short and row.checks.verdict == Verdict.PASSED:
        parts.append(Part(row.check_words))
    return parts + pull + _of_why(row)


def mark_of(row: TaskRow) -> str:
    if row.stage in _BAD:
        return "failed"
    if pull := pull_words.of(row.pull, timezone.now()):
        return {"bad": "failed", "good": "ready"}.get(pull.tone, Group.YOUR_TURN)
    if row.stage == "finished" and row.checks.verdict == Verdict.PASSED:
        return "ready"
    return Group.YOUR_TURN


def _of_its_pull_request(row: TaskRow) -> list[Part]:
    brief = pull_words.of(row.pull, timezone.now())
    if not (brief and audience.is_owner()):
        return []
    parts = [Part(brief.words, tone=f"{brief.tone} text".strip())]
    if brief.as_of:
        parts.append(Part(_("Not updated for"), since=brief.as_of))
    return parts


def _of_checks(row: TaskRow) -> Part:
    tone = ""
    if row.checks.verdict == Verdict.PASSED:
        tone = "good"
    elif row.checks.verdict != Verdict.NONE:
        tone = "warn"
    return Part(row.check_words, tone=tone)


def _of_lines(row: TaskRow) -> list[Part]:
    result = row.last_result
    if result and (result.added or result.removed):
        return [Part(added=result.added, removed=result.removed)]
    return []


def _of_why(row: TaskRow) -> list[Part]:
    return [Part(row.why, tone="text")] if row.why else []
