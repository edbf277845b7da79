"""Making a task's worktree, with the work that it has waited for."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.text import slugify
from django.utils.translation import gettext as _

from plans.branches import claims, reviewing, wording
from plans.models import Branch, Inclusion, Task
from plans.starting.awaited import AwaitedPlan
from rabisite.machine import history, repositories, shelf, worktrees
from rabisite.machine.git import Git
from rabisite.machine.history import Landings
from rabisite.machine.obstacles import Blocked, Cause
from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread


@dataclass
class _Start:
    commit: str
    conflicting: list[str] = field(default_factory=list)
    taken: dict[Branch, str] = field(default_factory=dict)  # the commit that was taken from each


async def make(task: Task) -> tuple[Branch, list[str]]:
    """Also returns the awaited commits that conflict, and are left for the agent to merge."""
    with wording.as_a_refusal():
        branch = await db.read(Branch.of, task)
        if branch and branch.action:
            raise claims.has_changed()
        if branch and branch.has_worktree and not await in_thread(_is_usable, branch):
            await in_thread(shelf.put_away, branch.place, branch.box)
            await db.write(branch.change, has_worktree=False)
        if not (branch and branch.has_worktree):
            branch = await db.write(_name, task, await in_thread(_origin_of, task))
        awaited = await db.read(lambda: [AwaitedPlan.at(key) for key in task.awaited])
        landings = await db.read(reviewing.landings_in, task.repository_key)
        start = await in_thread(_fill, branch, awaited, landings)
        await db.write(_record, branch, start)
    return branch, start.conflicting


def folder_in(branch: Branch) -> str:
    """The place in the worktree that matches the task's folder."""
    folder = Path(branch.worktree) / Path(branch.task.folder).relative_to(branch.checkout)
    folder.mkdir(parents=True, exist_ok=True)  # git does not know a folder without tracked files.
    return str(folder)


async def unmake(branch: Branch) -> None:
    """For a new task that could not start. Nobody has seen its worktree."""
    with wording.as_a_refusal():
        await in_thread(shelf.put_away, branch.place, branch.box)
        await in_thread(shelf.throw_away, branch.box)


def _is_usable(branch: Branch) -> bool:
    """Any other is replaced under another name."""
    task = branch.task
    # One that a kill cut off lacks files, and its git may still be running.
    if branch.state == Branch.State.MAKING or not worktrees.is_whole(branch.place):
        return False
    # The user has probably mended a failed set-up in their checkout, and a set-up may have left half of its work.
    if not task.session_id and worktrees.is_untouched(branch.place):
        return False
    if not task.session_id and task.base_branch not in ("", branch.target):
        raise ValidationError(_("Its worktree began from another branch, and has been changed. Discard that first."))
    return True


def _origin_of(task: Task) -> dict[str, str]:
    top = repositories.top_of(task.folder)
    if top is None:
        raise Blocked(Cause.NO_REPOSITORY, task.folder)
    git = Git(top)
    if task.base_branch:
        base = git.branches().get(task.base_branch)
        if base is None:
            raise ValidationError(_("Its base branch, %(branch)s, no longer exists.") % {"branch": task.base_branch})
        return {"checkout": str(top), "target": task.base_branch, "base": base}
    target = git.branch() if git.branch() in git.branches() else ""
    return {"checkout": str(top), "target": target, "base": git.commit_id()}


@transaction.atomic
def _name(task: Task, origin: dict[str, str]) -> Branch:
    """It is named before it is made, so that a kill in between leaves none unknown."""
    suffix = secrets.token_hex(3)
    name = f"rabisite/{slugify(task.title)[:30].strip('-_') or 'task'}-{suffix}"
    worktree = Path(settings.DATA_DIR, "worktrees", f"{Path(origin['checkout']).name}-{suffix}")
    Branch.objects.filter(task=task).delete()
    return Branch.objects.create(task=task, name=name, worktree=str(worktree), **origin)


def _fill(branch: Branch, awaited: list[AwaitedPlan], landings: Landings) -> _Start:
    place, git = branch.place, branch.place.repository
    git.require_recent()
    is_new = branch.state == Branch.State.MAKING
    start = _Start(branch.base if is_new else place.git.commit_id())
    folders = []
    for each in awaited:
        folder = each.folder_in(branch.task.repository_key)
        commit = _commit_of(each, folder)
        if not (commit and git.commit_id(commit)):
            continue
        if folder:
            folders.append(folder)
        # The user may have amended or undone that merge since, and their branch is the truth.
        is_in_the_target = each.landing and (each.landing.commit, each.landing.target) == (commit, branch.target)
        if is_in_the_target and not git.is_ancestor(commit, start.commit):
            continue
        if each.branch:
            start.taken[each.branch] = commit
        combined = history.combined(git, start.commit, commit, f"Merge {each.name}\n", landings)
        if combined and is_new:
            start.commit = combined
        elif combined != start.commit:
            start.conflicting.append(commit)
    if is_new:
        worktrees.make(place, start.commit, folders)
    return start


def _commit_of(awaited: AwaitedPlan, folder: Path | None) -> str:
    """The commit that holds an awaited plan's work."""
    landing = awaited.landing
    if folder is None:
        return landing.commit if landing else ""
    if awaited.branch is None or awaited.is_working:
        return Git(folder).commit_id()
    commit = worktrees.commit_all(awaited.branch.place, awaited.name)
    # What has landed also has the owner's choices, and what the hooks changed.
    return landing.commit if landing and landing.work_commit == commit else commit


@transaction.atomic
def _record(branch: Branch, start: _Start) -> None:
    for source, commit in start.taken.items():
        inherited = source.inclusions.values_list("source_id", "commit")
        for source_id, its_commit in [*inherited, (source.pk, commit)]:
            Inclusion.objects.get_or_create(branch=branch, source_id=source_id, commit=its_commit)
    branch.change(state=Branch.State.OPEN)
