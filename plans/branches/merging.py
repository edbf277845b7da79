"""Merging a branch: exactly the tree that was shown, onto exactly the commit that was shown."""

import contextlib
from dataclasses import dataclass

import click
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from plans.branches import claims, reviewing, wording
from plans.branches.shown import Shown
from plans.checks import verdicts
from plans.checks.verdicts import Checks
from plans.models import Branch, Inclusion, Merge
from rabisite.machine import diffs, landing, moving, worktrees
from rabisite.machine.git import GitError
from rabisite.machine.landing import Landing, Prepared, Wish
from rabisite.machine.obstacles import Blocked, Cause
from rabisite.machine.review import Review
from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue
from rabisite.sessions.runs import upkeep


@dataclass(frozen=True)
class Order:
    shown: Shown
    wish: Wish
    accepted: frozenset[str] = frozenset()  # the discarded branches whose work the owner lets land
    despite: str = ""  # the mark of the failed check that the owner merges in spite of


async def merge(branch: Branch, order: Order) -> None:
    """Afterwards it has landed, or the branch's `problem` says why not."""
    await db.read(reviewing.require_idle, branch)
    async with claims.claimed(branch, Branch.Action.MERGE, settle):
        last = await db.read(branch.last_landing)
        if last and last.version == order.shown.version and await _has_landed(branch, last):
            return  # a second click
        values = {"is_squash": order.wish.is_squash, "message": order.wish.message} | order.shown._asdict()
        attempt = await db.write(Merge.objects.create, branch=branch, **values)
        async with claims.alone_in(branch.task.repository_key):
            shown = await _require_as_shown(branch, order)
            await _land(branch, attempt, order, shown)


async def settle(branch: Branch) -> None:
    attempt = await db.read(branch.merges.last)
    if attempt is None:
        return
    try:
        if moving.is_unsettled(attempt.scratch):
            async with claims.alone_in(branch.task.repository_key):
                await in_thread(moving.settle, attempt.scratch)
        if attempt.state == Merge.State.RUNNING:
            await _conclude(branch, attempt)
        await in_thread(landing.clear_up, branch.place, attempt.scratch)
    except Blocked as error:
        if error.obstacle.cause != Cause.NO_REPOSITORY:
            raise
        if attempt.state == Merge.State.RUNNING:
            await db.write(attempt.change, state=Merge.State.REFUSED)
    if attempt.state == Merge.State.REFUSED and not branch.problem:
        await db.write(branch.change, problem=_("The merge was cut off, and nothing was merged."))


async def _require_as_shown(branch: Branch, order: Order) -> Review:
    reading = await reviewing.read(branch)
    found = reading.review
    if found.version != order.shown.version:
        raise ValidationError(_("Nothing was merged, because the work or its target has changed since you saw it."))
    if found.obstacles:
        raise _not_merged(wording.of_obstacle(found.obstacles[0]))
    if found.open_conflicts:
        raise _not_merged(_("Some files need a choice first."))
    if found.is_empty:
        raise claims.has_changed()
    if not order.accepted.issuperset(reading.discarded_ids):
        raise _not_merged(_("It would bring along work that you discarded. Tick that, if you want it after all."))
    failure = (await db.read(_checks_of, branch)).standing_failure
    if failure and failure.mark != order.despite:
        raise _not_merged(_("Its checks fail. To merge it all the same, press the button again."))
    return found


def _checks_of(branch: Branch) -> Checks:
    return verdicts.of(branch.task, catalogue.find(branch.task.session_id), timezone.now())


async def _land(branch: Branch, attempt: Merge, order: Order, shown: Review) -> None:
    steps = await in_thread(Landing, branch.place, shown, order.wish, attempt.scratch)
    try:
        prepared = await in_thread(steps.prepare)
    except GitError as error:  # such as a signer that fails
        await _keep_output(attempt, steps.output, str(error))
        raise _not_merged(_("git could not make the commit.")) from None
    await _keep_output(attempt, steps.output)
    if not prepared.commit:
        raise await db.write(_refuse_for_hooks, branch, attempt, shown, prepared)
    await _require_as_shown(branch, order)  # Hooks and signers can take minutes.

    covers = await _covered_by(branch, shown, prepared.work_commit)
    left_out = [diffs.shown(each) for each in shown.left_out]
    commits = {"commit": prepared.commit, "work_commit": prepared.work_commit}
    await db.write(attempt.change, covers=covers, left_out=left_out, **commits)
    complaint = await in_thread(steps.move, prepared.commit)
    if not await _conclude(branch, attempt):
        await _keep_output(attempt, steps.output, complaint)
        await _require_as_shown(branch, order)  # It names the cause, if that came at the last moment.
        raise _not_merged(_("git could not move the branch."))

    await in_thread(steps.run_last_hooks)
    await _keep_output(attempt, steps.output, complaint)
    if not await _has_landed(branch, attempt):
        raise ValidationError(_("It was merged, but a hook has since replaced that commit. Check the branch."))


@transaction.atomic
def _refuse_for_hooks(branch: Branch, attempt: Merge, shown: Review, prepared: Prepared) -> ValidationError:
    """What they changed joins the result, so the next Merge can pass."""
    attempt.change(refused_by=prepared.refused_by or "pre-commit")
    if prepared.tree != shown.tree:
        branch.change(amendments={shown.unamended_tree: prepared.tree})
        return _not_merged(_("A hook changed some files. The diff now has those changes, so look at it again."))
    return _not_merged(_("The hook %(hook)s refused it.") % {"hook": prepared.refused_by})


async def _covered_by(branch: Branch, shown: Review, work_commit: str) -> list[str]:
    """Its own work, what others have taken of that, and what it has taken of theirs and still holds."""
    related = await db.read(list, Inclusion.objects.filter(Q(branch=branch) | Q(source=branch)).exclude(commit=""))

    def is_covered(each: Inclusion) -> bool:
        return each.source_id == branch.pk or branch.place.repository.is_ancestor(each.commit, work_commit)

    others = await in_thread(lambda: [each.commit for each in related if is_covered(each)])
    return list(dict.fromkeys([work_commit, shown.work.head, *others]))


async def _conclude(branch: Branch, attempt: Merge) -> bool:
    """Only git is believed. Returns whether it has landed."""
    if not await _has_landed(branch, attempt):
        await db.write(attempt.change, state=Merge.State.REFUSED)
        return False
    with contextlib.suppress(GitError, OSError):  # Its files are the same either way.
        await in_thread(worktrees.stand_on, branch.place, attempt.work_commit)
    await db.write(_record_landing, branch, attempt)
    return True


@transaction.atomic
def _record_landing(branch: Branch, attempt: Merge) -> None:
    attempt.change(state=Merge.State.LANDED, at=timezone.now())
    branch.change(
        state=Branch.State.MERGED,
        problem="",
        must_finish_plan=True,
        choices={},
        amendments={},
        conflicts_seen_at=None,
    )
    upkeep.end_session(branch.task.session_id)


async def _has_landed(branch: Branch, attempt: Merge) -> bool:
    return await in_thread(lambda: landing.has_landed(branch.place.repository, attempt.commit, attempt.target))


async def _keep_output(attempt: Merge, *parts: str) -> None:
    await db.write(attempt.change, output=click.unstyle("".join(parts)).replace("\0", "").strip())


def _not_merged(why: str) -> ValidationError:
    return ValidationError(_("Nothing was merged. %(why)s") % {"why": why})
