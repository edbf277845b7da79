"""Removing a merged worktree, discarding one that is not, and restoring that."""

import contextlib
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from plans.branches import claims, reviewing, wording
from plans.models import Branch, Merge, Task
from rabisite.machine import diffs, leftovers, shelf
from rabisite.machine.git import GitError
from rabisite.machine.leftovers import Leftover
from rabisite.machine.obstacles import Blocked
from rabisite.machine.review import Review
from rabisite.manager import key_of
from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue
from rabisite.sessions.changes import snapshots
from rabisite.sessions.models import Session, Span
from rabisite.sessions.runs import upkeep

Action = Branch.Action


@dataclass(frozen=True)
class Losses:
    """All that the owner is shown before a worktree goes."""

    items: list[tuple[str, str]]  # what each is, and its name
    in_submodules: list[str]  # edits that no merge takes
    followers: list[Branch]  # They began from its work.
    version: str


async def losses_of(branch: Branch, found: Review | None) -> Losses:
    """Without a review, the worktree cannot be read."""
    own_pids = await upkeep.processes_in(branch.worktree)
    with wording.as_a_refusal():
        if found:
            on_disk = await in_thread(leftovers.of, branch.place, found.work, own_pids)
        else:
            on_disk = await in_thread(leftovers.programs_in, branch.place.worktree, own_pids)
    return await db.read(_losses, branch, found, on_disk)


async def remove(branch: Branch, version: str) -> None:
    await db.read(reviewing.require_idle, branch)
    async with claims.claimed(branch, Action.REMOVE, settle):
        found = (await reviewing.read(branch)).review
        if not found.is_empty:
            raise ValidationError(_("It holds work that is not merged, so nothing was removed."))
        await _put_away(branch, found, version)


async def discard(branch: Branch, version: str) -> None:
    await db.read(reviewing.require_idle, branch)
    async with claims.claimed(branch, Action.DISCARD, settle):
        found = None
        with contextlib.suppress(ValidationError):  # A broken worktree can be discarded too.
            found = (await reviewing.read(branch)).review
        await _put_away(branch, found, version)


async def restore(branch: Branch) -> None:
    is_on_the_shelf = await in_thread(shelf.is_put_away, branch.place, branch.box)
    if not (branch.kept_until and is_on_the_shelf):
        raise ValidationError(_("Its work is no longer kept."))
    async with claims.claimed(branch, Action.RESTORE, settle):
        await in_thread(shelf.bring_back, branch.place, branch.box)
        await db.write(_record_return, branch)


async def settle(branch: Branch) -> None:
    place, box = branch.place, branch.box
    if branch.action == Action.RESTORE:
        if not (branch.has_worktree or branch.problem):  # It was cut off.
            await in_thread(shelf.bring_back, place, box)
            await db.write(_record_return, branch)
        if branch.has_worktree:
            await in_thread(shelf.throw_away, box)
    elif await in_thread(shelf.is_put_away, place, box):
        await in_thread(shelf.put_away, place, box)
        await db.write(_record_removal, branch)
        if branch.action == Action.REMOVE:
            with contextlib.suppress(OSError):  # What a program still holds open goes with the box.
                await in_thread(shelf.delete_files, box)


async def _put_away(branch: Branch, found: Review | None, version: str) -> None:
    await _keep_its_turns(branch)
    if (await losses_of(branch, found)).version != version:
        raise ValidationError(_("Nothing was removed, because the worktree has changed since you saw it."))
    if not await upkeep.clear_out(branch.worktree):
        raise ValidationError(_("Nothing was removed, because an agent still works there."))
    await in_thread(shelf.put_away, branch.place, branch.box)


async def _keep_its_turns(branch: Branch) -> None:
    spans = await db.read(list, Span.objects.filter(folder=branch.worktree).values_list("before", "after"))
    trees = {tree for pair in spans for tree in pair if tree}
    with contextlib.suppress(Blocked, GitError):
        beside = branch.base or await in_thread(lambda: branch.place.repository.commit_id())
        await in_thread(snapshots.keep, branch.worktree, trees, beside)


def _losses(branch: Branch, found: Review | None, on_disk: list[Leftover]) -> Losses:
    named = [(each.kind.value, diffs.shown(each.name)) for each in on_disk]
    landed = branch.merges.filter(state=Merge.State.LANDED)
    left_out = {path for each in landed for path in each.left_out}
    if found:
        left_out.update(map(diffs.shown, found.left_out))
    named += [("left_out", each) for each in sorted(left_out)]
    named += [("session", str(each)) for each in _open_sessions(branch)]
    followers = list(Branch.objects.filter(inclusions__source=branch).select_related("task").distinct().order_by("pk"))
    followers = [each for each in followers if each.state != Branch.State.DISCARDED]
    work = (found.work.head, found.work.tree) if found else ()
    return Losses(
        [(wording.of_loss(kind), name) for kind, name in named],
        [name for kind, name in named if kind == leftovers.Kind.EDIT],
        followers,
        key_of(work, named, [each.pk for each in followers]),
    )


def _open_sessions(branch: Branch) -> list[Session]:
    """Those in a terminal or in DSH. The site's own end with the worktree."""
    there = catalogue.rows().filter(cwd__startswith=branch.worktree, reported=Session.State.IDLE).order_by("pk")
    return [each for each in there if not each.is_run_by_site]


@transaction.atomic
def _record_removal(branch: Branch) -> None:
    state = Branch.State.DISCARDED
    if branch.state == Branch.State.MERGED:  # Discard then only keeps what no merge takes.
        state = Branch.State.MERGED
    elif branch.action == Action.REMOVE:
        state = Branch.State.EMPTY
    must_finish = branch.must_finish_plan or (state == Branch.State.EMPTY and branch.task.state == Task.State.STARTED)
    branch.change(
        state=state,
        problem="",
        must_finish_plan=must_finish,
        has_worktree=False,
        is_restorable=branch.action == Action.DISCARD,
        removed_at=timezone.now(),
        conflicts_seen_at=None,
    )
    upkeep.end_session(branch.task.session_id)


def _record_return(branch: Branch) -> None:
    state = Branch.State.MERGED if branch.state == Branch.State.MERGED else Branch.State.OPEN
    branch.change(state=state, has_worktree=True, is_restorable=False, removed_at=None)
