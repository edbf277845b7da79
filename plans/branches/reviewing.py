"""Reading a branch as its page shows it. Every action reads it again, and goes on only if that is the same."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from plans.branches import wording
from plans.checks import results
from plans.models import Branch, Inclusion, Merge, Task
from rabisite.machine import history, merged_there, review
from rabisite.machine.git import Git
from rabisite.machine.history import Landings
from rabisite.machine.review import Proposal, Review
from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue
from rabisite.sessions.models import Session

_ONCE_LANDED = (Merge.State.LANDED, Merge.State.UNDONE)


@dataclass(frozen=True)
class Reading:
    review: Review
    # The other tasks whose work the target lacks, and would get with this one.
    carried: list[Branch]
    undone: list[Merge]  # Its merges that their target has lost, though the work is not there in another way.

    @property
    def discarded_ids(self) -> list[str]:
        return [str(each.pk) for each in self.carried if each.state == Branch.State.DISCARDED]


async def read(branch: Branch) -> Reading:
    """A `ValidationError` says why it cannot be read."""
    began_at = timezone.now()  # A turn that ends after this may have changed what is read.
    turn = await db.read(results.turn_of, branch.task)
    proposal = await db.read(_proposal_of, branch)
    inclusions = await db.read(_unsettled_inclusions, branch)
    merges = await db.read(list, branch.merges.filter(state__in=_ONCE_LANDED))
    with wording.as_a_refusal():
        reading = await in_thread(_read, proposal, inclusions, merges)
    if reading.review.has_target:
        await _note_undone(merges, reading.undone)
        await _note_state(branch, reading.review, began_at)
    with wording.as_a_refusal():
        await results.note_review(branch, reading.review, turn)
    return reading


def require_idle(branch: Branch) -> None:
    if branch.task.state == Task.State.STARTING or is_in_use(branch):
        raise ValidationError(_("A session is working there. Wait for it, or stop it."))


def is_in_use(branch: Branch) -> bool:
    working = catalogue.rows().filter(reported__in=(Session.State.BUSY, Session.State.WAITING))
    return working.filter(Q(cwd__startswith=branch.worktree) | Q(session_id=branch.task.session_id)).exists()


def landings_in(repository_key: str) -> Landings:
    found = defaultdict(list)
    landed = Merge.objects.filter(state__in=_ONCE_LANDED, branch__task__repository_key=repository_key)
    for commit, covers in landed.values_list("commit", "covers"):
        for each in covers:
            found[each].append(commit)
    return found


def _proposal_of(branch: Branch) -> Proposal:
    landings = landings_in(branch.task.repository_key)
    return Proposal(branch.place, branch.target, branch.base, branch.choices, landings, branch.amendments)


def _unsettled_inclusions(branch: Branch) -> list[Inclusion]:
    """Without its commit, only the state of its source tells whether one has landed."""
    has_landed = Q(commit="", source__state__in=(Branch.State.MERGED, Branch.State.EMPTY))
    return list(branch.inclusions.exclude(has_landed).select_related("source__task").order_by("pk"))


def _read(proposal: Proposal, inclusions: list[Inclusion], merges: list[Merge]) -> Reading:
    found, git = review.of(proposal), proposal.place.repository
    found = merged_there.applied_to(git, found, [commit for each in merges if each.pull_url for commit in each.covers])
    carried = [each.source for each in inclusions if not history.holds(git, found.onto, each.commit, proposal.landings)]
    undone = _undone_among(git, merges) if merges and not found.is_empty else []
    return Reading(found, list(dict.fromkeys(carried)), undone)


def _undone_among(git: Git, merges: list[Merge]) -> list[Merge]:
    """Of one whose target is gone, nothing is known."""
    tips, undone = git.branches(), []
    for each in merges:
        landings = {each.work_commit: [each.commit]}
        is_known = each.target in tips and not each.pull_url  # The user may not have pulled that one yet.
        if is_known and not history.holds(git, tips[each.target], each.work_commit, landings):
            undone.append(each)
    return undone


async def _note_undone(merges: list[Merge], undone: list[Merge]) -> None:
    for each in merges:
        is_replaced = each.state == Merge.State.UNDONE and each != merges[-1]  # Its work is back through a later one.
        state = Merge.State.UNDONE if each in undone or is_replaced else Merge.State.LANDED
        if state != each.state:
            await db.write(each.change, state=state)


async def _note_state(branch: Branch, found: Review, at: datetime) -> None:
    """Lists say what was last seen here. A merged branch that has more to land is open again."""
    landing = await db.read(branch.last_landing)
    state = Branch.State.OPEN
    if landing and found.is_empty:
        state = Branch.State.MERGED
    if found.open_conflicts or branch.conflicts_seen_at or state != branch.state:
        seen_at = at if found.open_conflicts else None
        as_read = Q(state=branch.state, action=branch.action, has_worktree=True) & ~Q(state=Branch.State.MAKING)
        await db.write(branch.change, as_read, state=state, conflicts_seen_at=seen_at)
