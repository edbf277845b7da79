"""A pull request in a few words. GitHub's checks are called CI, because "checks" are what the site runs itself."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from plans.models import Branch, PullRequest
from rabisite.machine.github import GhError, NoGh, SignedOut
from rabisite.machine.pull_reports import Outcome

State = PullRequest.State

_FRESH_FOR = timedelta(minutes=15)  # longer than any pause between two looks
_NAMED = 3


@dataclass(frozen=True)
class Brief:
    words: str
    tone: str = ""  # good, warn or bad
    as_of: datetime | None = None  # It is set when GitHub could not be asked since.


def of(pull: PullRequest | None, now: datetime) -> Brief | None:
    """None if nothing was pushed, or if the task's own state says all. It makes no query."""
    if pull is None or not (pull.pushed or pull.number):
        return None
    if pull.branch.state != Branch.State.OPEN:
        return _of_a_settled_task(pull, now)
    if pull.number is None:
        if pull.has_unpushed_work:
            return Brief(_("Newer work is not pushed"), "warn")
        return Brief(_("Pushed to %(remote)s") % {"remote": pull.push_remote})
    return _numbered(pull, *_standing_of(pull), now)


def is_old(pull: PullRequest, now: datetime) -> bool:
    return bool(pull.trouble or (pull.seen_at and now - pull.seen_at > _FRESH_FOR))


def of_failure(error: GhError) -> str:
    if isinstance(error, NoGh):
        return _("gh is not installed, so GitHub cannot be asked.")
    if isinstance(error, SignedOut):
        return _("gh is not signed in. Run `gh auth login`.")
    return _("GitHub could not be asked: %(reason)s") % {"reason": error}


def of_checks(pull: PullRequest) -> tuple[str, str]:
    """With its tone. Empty if the newest commit has none."""
    standing = pull.standing
    if pull.is_behind or standing.outcome == Outcome.NONE:
        return "", ""
    if standing.outcome == Outcome.RUNNING:
        return _("CI is running"), ""
    if standing.outcome == Outcome.PASSED:
        return _("CI passes"), "good"
    names = [each.name for each in standing.failed]
    if not names:
        return _("CI fails"), "bad"
    listed = ", ".join(names[:_NAMED])
    if len(names) > _NAMED:
        listed += f" (+{len(names) - _NAMED})"
    return _("CI fails in %(names)s") % {"names": listed}, "bad"


def _of_a_settled_task(pull: PullRequest, now: datetime) -> Brief | None:
    if pull.is_open:
        return _numbered(pull, pgettext("of a pull request", "still open"), "warn", now)
    if pull.state == State.MERGED and pull.branch.state == Branch.State.DISCARDED:
        return _numbered(pull, pgettext("of a pull request", "merged"), "warn", now)
    return None


def _numbered(pull: PullRequest, standing: str, tone: str, now: datetime) -> Brief:
    text = _("PR #%(number)s: %(standing)s") % {"number": pull.number, "standing": standing}
    if pull.state == State.MERGED or not is_old(pull, now):
        return Brief(text, tone)
    if tone == "good":  # Green is only for what is known to hold now.
        tone = ""
    return Brief(text, tone, pull.seen_at)


def _standing_of(pull: PullRequest) -> tuple[str, str]:
    """What the owner has to act on comes first. No result of CI is given for work that it has not seen."""
    standing = pull.standing
    if pull.state == State.MERGED:
        if pull.has_unpushed_work:
            return _("merged without the newest work"), "warn"
        if pull.trouble:
            return _("merged, but not fetched"), "warn"
        return pgettext("of a pull request", "merged"), ""
    if pull.state == State.CLOSED:
        return _("closed unmerged"), "warn"
    if pull.has_unpushed_work:
        return _("newer work is not pushed"), "warn"
    checks, tone = of_checks(pull)
    parts = []
    if standing.is_draft:
        parts.append(pgettext("of a pull request", "draft"))
    if standing.wants_changes:
        parts.append(_("changes requested"))
    elif standing.is_approved:
        parts.append(pgettext("of a pull request", "approved"))
    has_conflicts = standing.has_conflicts and not pull.is_behind
    if has_conflicts:
        parts.append(_("in conflict"))
    if checks:
        parts.append(checks)
    if tone != "bad" and (standing.wants_changes or has_conflicts):
        tone = "warn"
    return ", ".join(parts) or pgettext("of a pull request", "open"), tone
