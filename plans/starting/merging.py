"""What becomes of a task's branch: merging it, offering a conflict to its agent, and cleaning up."""

from dataclasses import dataclass, field
from pathlib import Path

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from plans.models import Task
from plans.starting import worktrees
from plans.starting.worktrees import FileChange, WorkingCopy
from rabisite.host import catalogue, controls
from rabisite.host.models import Session
from rabisite.host.runs import upkeep
from rabisite.manager import key_of
from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread


@dataclass(frozen=True)
class BranchWork:
    """What a task's branch and worktree hold now."""

    version: str  # Ties a click to the work that was shown.
    is_merged: bool
    tip: str = ""
    files: list[FileChange] = field(default_factory=list)
    is_gone: bool = False  # The worktree was removed by hand.


async def read(task: Task) -> BranchWork:
    session = await db.read(catalogue.find, task.session_id)
    return await in_thread(_read, task, session.ended_seq if session else None)


async def merge(task: Task, version: str) -> None:
    """The merge is first tried in the worktree, so that a conflict never reaches the user's checkout."""
    await _require_as_seen(task, version)
    conflicts = await in_thread(_merge, task)
    commit = "" if conflicts else await in_thread(WorkingCopy(task.worktree).tip)
    await db.write(task.change, conflicts=conflicts, merged_commit=commit, merged_at=timezone.now())
    if not conflicts:
        await db.write(upkeep.end_session, task.session_id)


async def offer_conflict(task: Task, version: str) -> None:
    """The site begins the merge, because an agent's sandbox may let it edit files but not run git."""
    await _require_as_seen(task, version)
    session = await db.read(catalogue.find, task.session_id)
    if session is None:
        raise ValidationError(_("Its session is gone. Resolve the conflict in the worktree yourself."))
    own = WorkingCopy(task.worktree)
    await in_thread(own.commit_all, task.title)
    conflicts = await in_thread(own.begin_merge, _target_of(task))
    if conflicts:
        text = _(
            "Your work conflicts with %(branch)s. A merge of that is begun in your worktree. Resolve the conflicts "
            "in these files, keeping what both sides meant. You need not commit."
        ) % {"branch": task.target}
        await db.write(controls.reply, session, "\n".join([text, *conflicts[:100]]), version)
    await db.write(task.change, conflicts=[])


async def clean_up(task: Task, version: str, *, may_discard: bool) -> None:
    work = await _require_as_seen(task, version)
    if not (work.is_merged or may_discard):
        raise ValidationError(_("It holds work that is not merged, so nothing was removed."))
    await remove_worktree(task)
    outcome = {"merged_commit": work.tip} if work.is_merged else {"is_discarded": True}
    await db.write(task.change, worktree="", conflicts=[], **outcome)
    await db.write(upkeep.end_session, task.session_id)


async def remove_worktree(task: Task) -> None:
    checkout = await in_thread(worktrees.around, task.folder)
    if checkout.exists:  # Without its repository it is a plain folder, which is left to the user.
        await in_thread(checkout.remove_worktree, Path(task.worktree), task.branch)


async def _require_as_seen(task: Task, version: str) -> BranchWork:
    if not task.worktree or task.state == Task.State.STARTING:
        raise ValidationError(_("The task has changed meanwhile. Look at it again."))
    if await db.read(_is_in_use, task):
        raise ValidationError(_("A session is working there. Wait for it, or stop it."))
    work = await read(task)
    if work.version != version:
        raise ValidationError(_("The task has changed meanwhile. Look at it again."))
    return work


def _is_in_use(task: Task) -> bool:
    working = catalogue.rows().filter(reported__in=(Session.State.BUSY, Session.State.WAITING))
    return working.filter(cwd__startswith=task.worktree).exists()


def _target_of(task: Task) -> str:
    """A task that began on a detached HEAD, or whose branch is gone, goes where its checkout stands now."""
    checkout = worktrees.around(task.folder)
    return (task.target and checkout.tip(f"refs/heads/{task.target}")) or checkout.tip()


def _read(task: Task, turn: int | None) -> BranchWork:
    checkout, own = worktrees.around(task.folder), WorkingCopy(task.worktree)
    if not checkout.exists:
        return BranchWork(key_of(task.attempt), is_merged=False, is_gone=True)
    target, branch_tip = _target_of(task), checkout.tip(f"refs/heads/{task.branch}")
    is_branch_merged = not branch_tip or checkout.contains(branch_tip, target)
    if not own.exists:
        is_empty = not own.folder.exists()
        return BranchWork(key_of(branch_tip), is_branch_merged and is_empty, branch_tip, is_gone=True)
    tip, uncommitted = own.tip(), own.uncommitted()  # The agent may have gone to another branch.
    is_merged = is_branch_merged and not uncommitted and checkout.contains(tip, target)
    version = key_of(tip, branch_tip, uncommitted.hex(), turn)
    return BranchWork(version, is_merged, tip, own.changes_since(target))


def _merge(task: Task) -> list[str]:
    checkout, own = worktrees.around(task.folder), WorkingCopy(task.worktree)
    if task.target and checkout.tip(f"refs/heads/{task.target}") and checkout.branch() != task.target:
        text = _("%(folder)s is not on the branch %(branch)s. Switch to that first.")
        raise ValidationError(text % {"folder": checkout.folder, "branch": task.target})
    own.commit_all(task.title)
    return own.conflicts_with(checkout.tip()) or checkout.merge(own.tip(), f"Merge {task.branch}")
