"""A pull request that was merged on GitHub finishes its task, if it held all of the work.

The merge is fetched, so that other tasks can begin on it. No branch and no file of the user's changes.
"""

from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from plans.branches import reviewing, wording
from plans.models import Branch, Inclusion, Merge, PullRequest
from rabisite.machine import merged_there, remotes, work
from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread
from rabisite.sessions.runs import upkeep


@dataclass(frozen=True)
class _Landed:
    onto: str
    work_commit: str
    covers: list[str]
    is_whole: bool


async def finish(pull: PullRequest) -> None:
    """It does nothing while the worktree is in use. A `ValidationError` says why it has failed."""
    branch = pull.branch
    if not branch.has_worktree or await db.read(reviewing.is_in_use, branch):
        return
    related = Inclusion.objects.filter(Q(branch=branch) | Q(source=branch)).exclude(commit="")
    included = await db.read(list, related.values_list("commit", flat=True))
    with wording.as_a_refusal():
        await in_thread(_fetch, pull)
        landed = await in_thread(_what_landed, pull, included)
    await db.write(_record, pull, landed)


async def finish_caught_up() -> None:
    """A task that had more work is finished once its review has found that nothing is left."""
    caught_up = Branch.objects.filter(state=Branch.State.MERGED, merges__is_partial=True)
    for branch in await db.read(list, caught_up.select_related("task").distinct()):
        await db.write(_end, branch)


def _fetch(pull: PullRequest) -> None:
    git, standing = pull.branch.place.repository, pull.standing
    commits = (standing.merge_commit, standing.head)
    route = remotes.route_for(git, standing.target, pull.push_remote, pull.base_remote)
    if route and not all(map(git.commit_id, commits)):
        remotes.fetch(git, route.base, standing.target, [f"refs/pull/{pull.number}/head"])
    if not all(map(git.commit_id, commits)):
        raise ValidationError(_("%(remote)s does not have the commit of that merge.") % {"remote": pull.base_remote})


def _what_landed(pull: PullRequest, included: list[str]) -> _Landed:
    place, head = pull.branch.place, pull.standing.head
    git, own = place.repository, work.read(place)
    work_commit = merged_there.own_part(git, head, own, pull.pushed)
    others = [each for each in included if git.is_ancestor(each, work_commit)]
    covers = list(dict.fromkeys([work_commit, head, *others]))
    onto = merged_there.tip_before(git, pull.standing.merge_commit, head)
    return _Landed(onto, work_commit, covers, merged_there.hold_all(git, covers, own))


@transaction.atomic
def _record(pull: PullRequest, landed: _Landed) -> None:
    branch, standing = pull.branch, pull.standing
    branch.refresh_from_db()
    if branch.action or not branch.has_worktree or reviewing.is_in_use(branch):
        return
    as_read = Q(is_recorded=False, number=pull.number)
    if not pull.change(as_read, is_recorded=True, has_unpushed_work=not landed.is_whole, trouble="", due_at=None):
        return
    if branch.state == Branch.State.MERGED:  # The owner has merged it here too, which finished it.
        return
    Merge.objects.create(
        branch=branch,
        state=Merge.State.LANDED,
        message=pull.talk.title,
        target=standing.target,
        onto=landed.onto,
        commit=standing.merge_commit,
        work_commit=landed.work_commit,
        covers=landed.covers,
        pull_url=standing.url,
        is_partial=not landed.is_whole,
    )
    if landed.is_whole:
        branch.change(state=Branch.State.MERGED, problem="", choices={}, amendments={}, conflicts_seen_at=None)
        _end(branch)


@transaction.atomic
def _end(branch: Branch) -> None:
    branch.merges.update(is_partial=False)
    branch.change(must_finish_plan=True)
    upkeep.end_session(branch.task.session_id)
