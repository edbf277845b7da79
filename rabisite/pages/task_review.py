"""What a task's page shows of its branch: the merge that is offered, one that has landed, or discarded work."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from django.core.exceptions import ValidationError
from django.http import QueryDict

from plans.branches import deciding, removing, reviewing, wording
from plans.branches.shown import Shown
from plans.models import Branch, Merge
from plans.pulls import showing
from rabisite.machine import diffs, history, shelf, trees, worktrees
from rabisite.machine.conflicts import Conflict, Kind, Side
from rabisite.machine.review import Review
from rabisite.pages import task_diffs
from rabisite.runtime import db, rendering
from rabisite.runtime.offloading import in_thread

_NAMED = 20  # commits


@dataclass(frozen=True)
class DrawnConflict:
    conflict: Conflict
    path: str
    why: str
    other: str  # the name of the side that is not the task's

    @property
    def is_in_the_way(self) -> bool:
        return self.conflict.kind == Kind.IN_THE_WAY

    @property
    def sides(self) -> list[Side]:
        return list(self.conflict.options)


async def context_for(branch: Branch, query: QueryDict, here: str) -> dict[str, Any]:
    context: dict[str, Any] = {"last": await db.read(branch.merges.last)}
    if branch.action:
        return context
    if branch.has_worktree:
        context |= await _of_its_worktree(branch, context["last"], query)
    merges = await db.read(list, branch.merges.all())  # The review may have found that one was undone.
    landed = [each for each in merges if each.state == Merge.State.LANDED]
    context |= {"landed": landed, "undone": [each for each in merges if each.state == Merge.State.UNDONE]}
    if branch.kept_until:
        context["is_kept"] = await in_thread(shelf.is_put_away, branch.place, branch.box)
    found = context.get("review")
    chosen = next((each for each in landed if str(each.pk) == query.get("merge")), None)
    with wording.as_a_refusal():
        if found and not found.is_empty and not chosen:
            ends = found.onto, found.tree
        elif branch.kept_until and branch.state == Branch.State.DISCARDED and not chosen:
            ends = await in_thread(_of_discarded_work, branch)
        elif landed:
            context["landing"] = chosen = chosen or landed[-1]
            ends = chosen.onto, chosen.commit
        else:
            return context
    return context | await _diff(branch, ends, query, here, context.get("shown"))


async def _of_its_worktree(branch: Branch, last: Merge | None, query: QueryDict) -> dict[str, Any]:
    context: dict[str, Any] = {}
    try:
        reading = await reviewing.read(branch)
    except ValidationError as error:  # It can still be discarded.
        return context | {"trouble": error.messages[0], "losses": await removing.losses_of(branch, None)}
    found = reading.review
    refused = last if last and last.state == Merge.State.REFUSED else None
    before = Shown.parse(query.get("seen", "")) or (Shown.of(refused) if refused and branch.problem else None)
    with wording.as_a_refusal():
        if before and before.version != found.version and not found.is_empty:
            context["since"] = await in_thread(task_diffs.since, branch, before, found)
        conflicts = await in_thread(_drawn_conflicts, branch, found)
        context |= await in_thread(_beside_the_diff, branch, found)
        message = refused.message if refused else await in_thread(_suggested_message, branch, found)
    return context | {
        "review": found,
        "shown": Shown.of(found),
        "reading": reading,
        "refused": refused,
        "message": message,
        "push_form": await showing.form_for(branch, reading, message),
        "conflicts": conflicts,
        "with_both_sides": [each.key for each in found.open_conflicts if Side.TASK in each.options],
        "in_the_way": [each.key for each in found.open_conflicts if each.kind == Kind.IN_THE_WAY],
        "obstacles": [wording.of_obstacle(each) for each in found.obstacles],
        "lone_commits": [diffs.shown(each) for each in found.lone_commits],
        "targets": await in_thread(deciding.targets_for, branch),
        "losses": await removing.losses_of(branch, found),
    }


async def _diff(
    branch: Branch, ends: tuple[str, str], query: QueryDict, here: str, shown: Shown | None
) -> dict[str, Any]:
    def address(page: int) -> str:
        """It says what was seen, so that a change between two pages is not missed."""
        return f"{here}&{urlencode({'page': page, 'seen': shown or '', 'merge': query.get('merge', '')})}"

    try:
        with wording.as_a_refusal():
            diff = await in_thread(task_diffs.between, branch, *ends, rendering.number(query.get("page", "")))
    except ValidationError as error:
        return {"trouble": error.messages[0]}
    if diff is None:
        return {}
    previous = address(diff.page - 1) if diff.page > 1 else ""
    return {"diff": diff, "previous": previous, "next": address(diff.page + 1) if diff.page < diff.pages else ""}


def _of_discarded_work(branch: Branch) -> tuple[str, str]:
    if not (Path(branch.checkout) / ".git").exists():
        return "", ""
    git = branch.place.repository
    commit = shelf.work_in(git, branch.box)
    return history.fork_point(git, commit, git.branches().get(branch.target) or branch.base or "HEAD"), commit


def _drawn_conflicts(branch: Branch, found: Review) -> list[DrawnConflict]:
    git = branch.place.repository
    foreign = {each.merged_with for each in found.conflicts if each.merged_with}
    names = {each: each[:10] for each in foreign if not git.is_ancestor(history.stood_for(git, each), found.onto)}
    drawn = []
    for each in found.conflicts:
        other = names.get(each.merged_with, found.target)
        drawn.append(DrawnConflict(each, diffs.shown(each.path), wording.of_conflict(each.kind), other))
    return drawn


def _beside_the_diff(branch: Branch, found: Review) -> dict[str, list[str]]:
    """What lands although it is not the task's work, or not in the diff."""
    git, foreign = branch.place.repository, []
    if branch.base and git.is_ancestor(branch.base, found.work.head):
        foreign = history.lacking(git, found.known, branch.base)
    in_the_diff = trees.changes(git, found.onto, found.tree)
    passing = history.only_in_commits(git, found.work.head, found.known, in_the_diff)
    return {
        "foreign_commits": history.subjects(git, "--no-walk", *foreign[:_NAMED]) if foreign else [],
        "only_in_commits": [diffs.shown(each) for each in passing],
    }


def _suggested_message(branch: Branch, found: Review) -> str:
    """The task's title, and below it what the agent called its own commits."""
    own = ("--no-merges", "--invert-grep", f"--grep=^{worktrees.TRAILER}$", f"--max-count={_NAMED}")
    subjects = history.subjects(branch.place.repository, *own, "--reverse", found.work.head, f"^{found.known}")
    listed = "\n".join(f"- {each[:200]}" for each in subjects if each != branch.task.title)
    return f"{branch.task.title}\n\n{listed}".strip()
