"""One look at a pull request on GitHub, and one at whether its worktree has more."""

from datetime import datetime, timedelta

import msgspec
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from plans.branches import wording
from plans.models import PullRequest
from plans.pulls import words
from rabisite.machine import github, merged_there, work
from rabisite.machine.github import GhError
from rabisite.machine.pull_reports import Outcome, Report
from rabisite.runtime import cleaning, db
from rabisite.runtime.offloading import in_thread

# A look is one request, and GitHub allows a user 5,000 in an hour.
_SOON, _USUALLY, _SELDOM = timedelta(seconds=30), timedelta(minutes=2), timedelta(minutes=10)
_LIVELY_FOR = timedelta(hours=1)  # after a push. A check that waits for someone's approval can run for days.


async def look(pull: PullRequest) -> None:
    """If gh fails, what was known stays, and `trouble` says why."""
    try:
        await ask(pull)
    except GhError as error:
        trouble = words.of_failure(error)
        due_at = timezone.now() + (_USUALLY if pull.is_open else _SELDOM)
        await db.write(pull.change, is_news=trouble != pull.trouble, trouble=trouble, due_at=due_at)


async def ask(pull: PullRequest) -> None:
    """Without a number it searches by the branch, so it also finds one that was opened by hand."""
    began_at, number = timezone.now(), pull.number
    if number is None:
        number = await in_thread(
            github.find, pull.base_address, pull.fork_address, pull.branch.name, pull.former_numbers
        )
    if number is None:
        await db.write(pull.change, is_news=bool(pull.trouble), trouble="", due_at=began_at + _pause(pull, began_at))
    else:
        await db.write(store, pull, await in_thread(github.read, pull.base_address, number), began_at)


@transaction.atomic
def store(pull: PullRequest, report: Report, at: datetime) -> None:
    """A slow answer does not replace a later one, or bring back a pull request that another has followed."""
    former = pull.former_numbers
    pull.refresh_from_db(fields=["unsent", "former_numbers", "seen_at"])
    if pull.former_numbers != former or (pull.seen_at and pull.seen_at > at):
        return
    standing, talk = report.standing, report.talk
    theirs = {"title": talk.title, "body": cleaning.lines(talk.body)}
    is_same = (standing, talk) == (pull.standing, pull.talk)
    pull.change(
        is_news=not is_same or words.is_old(pull, at),
        number=report.number,
        state=standing.state,
        standing_json=msgspec.json.encode(standing).decode(),
        talk_json=msgspec.json.encode(talk).decode(),
        unsent={name: text for name, text in pull.unsent.items() if text != theirs[name]},
        seen_at=at,
        trouble="",
    )
    asked_for_meanwhile = Q(due_at__gt=at, due_at__lte=timezone.now())
    pull.change(~asked_for_meanwhile, is_news=False, due_at=at + _pause(pull, at))


async def look_at_work(pull: PullRequest) -> None:
    began_at, place = timezone.now(), pull.branch.place
    commits = [pull.pushed, pull.standing.head]
    try:
        with wording.as_a_refusal():
            is_pushed = await in_thread(lambda: merged_there.hold_all(place.repository, commits, work.read(place)))
    except ValidationError:  # Its page says why. In doubt, nothing may look as if it were all there.
        is_pushed = False
    await db.write(note_work, pull, not is_pushed, began_at)


def note_work(pull: PullRequest, has_more: bool, at: datetime) -> None:
    is_news = has_more != pull.has_unpushed_work
    pull.change(Q(pushed=pull.pushed), is_news=is_news, has_unpushed_work=has_more, work_seen_at=at)


def _pause(pull: PullRequest, now: datetime) -> timedelta:
    is_lively = bool(pull.pushed_at and now - pull.pushed_at < _LIVELY_FOR)
    if pull.has_landed:  # It stays due until its task has taken note.
        return timedelta()
    if not pull.branch.has_worktree:
        return _SELDOM
    if not pull.is_open:
        return _USUALLY if is_lively else _SELDOM
    if is_lively and (pull.is_behind or pull.standing.outcome in (Outcome.NONE, Outcome.RUNNING)):
        return _SOON
    return _USUALLY
