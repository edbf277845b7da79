"""The background job that follows pull requests, so that no page waits for gh. It sends nothing to an agent."""

import asyncio
from datetime import datetime, timedelta

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils import timezone, translation

from plans import topics
from plans.models import PullRequest
from plans.models.branches import KEPT_FOR
from plans.pulls import finishing, looking
from rabisite.runtime import db, live
from rabisite.sessions import catalogue
from rabisite.sessions.models import Session

_GATHER_SECONDS = 0.5
_LOOK_SECONDS, _IDLE_SECONDS = 5, 600
_RETRY = timedelta(minutes=2)
_WORK_KEEPS = timedelta(minutes=10)  # No notice comes when the user edits the worktree.


async def run() -> None:
    with live.Subscription(topics.TASKS) as notices:
        while True:
            is_following = await run_once()
            await notices.take(_LOOK_SECONDS if is_following else _IDLE_SECONDS)
            await asyncio.sleep(_GATHER_SECONDS)


async def run_once() -> bool:
    """Returns whether there is any to follow."""
    await finishing.finish_caught_up()
    now = timezone.now()
    pulls = await db.read(_followed, now)
    sessions = await db.read(catalogue.among, [each.branch.task.session_id for each in pulls])
    for pull in pulls:  # These come first, because gh can be slow.
        if _may_have_new_work(pull, sessions.get(pull.branch.task.session_id), now):
            await looking.look_at_work(pull)
    for pull in pulls:
        if pull.host and pull.due_at and pull.due_at <= now:
            with translation.override(pull.branch.task.language):
                await _look_after(pull.pk)
    return bool(pulls)


def _followed(now: datetime) -> list[PullRequest]:
    """One that is still open after its worktree has gone is followed for as long as discarded work is kept."""
    is_left_open = Q(state=PullRequest.State.OPEN, branch__removed_at__gt=now - KEPT_FOR)
    found = PullRequest.objects.filter(Q(branch__has_worktree=True) | is_left_open, branch__action="")
    return list(found.exclude(due_at=None).select_related("branch__task").defer("talk_json"))


def _may_have_new_work(pull: PullRequest, session: Session | None, now: datetime) -> bool:
    if not pull.branch.has_worktree or (session and session.is_in_turn):
        return False
    if pull.work_seen_at is None or now - pull.work_seen_at > _WORK_KEEPS:
        return True
    return bool(session and session.ended_at and pull.work_seen_at < session.ended_at <= now)


async def _look_after(key: int) -> None:
    """The row is read again, because the looks at the others have taken time."""
    pull = await db.read(PullRequest.objects.filter(pk=key, branch__action="").select_related("branch__task").first)
    if pull is None:
        return
    if not pull.has_landed:
        await looking.look(pull)
    if pull.has_landed:
        await _finish(pull)


async def _finish(pull: PullRequest) -> None:
    if pull.is_recorded:
        await db.write(pull.change, Q(is_recorded=True), is_news=False, due_at=None)
        return
    try:
        await finishing.finish(pull)
    except ValidationError as error:
        await db.write(pull.change, trouble=error.messages[0], due_at=timezone.now() + _RETRY)
