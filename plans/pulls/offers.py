"""What a push would publish, and where. Its page shows that, and the push works it out again."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from plans.branches import reviewing, wording
from plans.branches.reviewing import Reading
from plans.models import Branch, PullRequest
from rabisite.machine import diffs, history, merged_there, remotes, trees
from rabisite.machine.conflicts import Side
from rabisite.machine.history import Landings
from rabisite.machine.remotes import Route
from rabisite.machine.review import Review
from rabisite.manager import key_of
from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread

_NAMED = 20


@dataclass(frozen=True)
class Offer:
    review: Review
    route: Route
    target: str
    foreign_count: int  # of the user's commits that the remote's target lacks
    foreign_commits: list[str]  # the subjects of the newest
    carried: list[Branch]  # the other tasks whose work goes along
    only_in_commits: list[str]  # files that the commits hold, and the diff lacks
    has_unpushed_work: bool

    @property
    def version(self) -> str:
        return key_of(self.review.work.head, self.review.work.tree)[:32]

    @property
    def destination(self) -> str:
        return key_of(self.route.push.place, self.route.base.place, self.target)[:32]

    @property
    def obstacle(self) -> str:
        """A push takes the worktree's files as they are, so the diff must show those."""
        found = self.review
        if any(each.is_in_worktree for each in found.open_conflicts):
            return _("The worktree has conflicts that are not resolved.")
        has_choices = any(each.chosen in (Side.TASK, Side.OTHER) for each in found.conflicts)
        if has_choices or found.tree != found.unamended_tree:
            return _(
                "The diff includes your choices or a hook's changes, which a push would lack. Take them back first."
            )
        return ""


async def of(branch: Branch, pull: PullRequest | None, reading: Reading) -> Offer | None:
    """None without a remote, a target or work. It asks no remote."""
    if reading.review.is_empty or not reading.review.has_target:
        return None
    landings = await db.read(reviewing.landings_in, branch.task.repository_key)
    included = await db.read(list, branch.inclusions.values_list("source_id", "commit"))
    with wording.as_a_refusal():
        return await in_thread(_of, branch, pull or PullRequest(), reading, included, landings)


def _of(
    branch: Branch, pull: PullRequest, reading: Reading, included: list[tuple[int, str]], landings: Landings
) -> Offer | None:
    git, found = branch.place.repository, reading.review
    target = pull.standing.target if pull.is_open else found.target
    route = remotes.route_for(git, target, pull.push_remote, pull.base_remote)
    if route is None:
        return None
    theirs = git.commit_id(remotes.tracking_ref(route.base, target))
    published = theirs or f"--remotes={route.base.name}"
    starts = [history.fork_point(git, found.work.commit, each) for each in (found.onto, branch.base) if each]
    foreign = git.text("rev-list", *filter(None, starts), "--not", published).split()
    there = {source for source, commit in included if theirs and history.holds(git, theirs, commit, landings)}
    in_the_diff = trees.changes(git, found.onto, found.tree)
    known = history.fork_point(git, found.work.head, theirs) if theirs else ""
    passing = history.only_in_commits(git, found.work.head, known or found.known, in_the_diff)
    return Offer(
        review=found,
        route=route,
        target=target,
        foreign_count=len(foreign),
        foreign_commits=history.subjects(git, "--no-walk", *foreign[:_NAMED]) if foreign else [],
        carried=[each for each in reading.carried if each.pk not in there],
        only_in_commits=[diffs.shown(each) for each in passing],
        has_unpushed_work=not merged_there.hold_all(git, [pull.pushed, pull.standing.head], found.work),
    )
