"""What git and the disk have to say, in words."""

import contextlib
from collections.abc import Iterator, Sequence

from django.core.exceptions import ValidationError
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from rabisite.machine import diffs, git, leftovers
from rabisite.machine.conflicts import Kind
from rabisite.machine.git import GitError, NoGit
from rabisite.machine.obstacles import Blocked, Cause, Obstacle

_NAMED = 20
_COMPLAINT_LIMIT = 1000

_CAUSES = {
    Cause.NO_REPOSITORY: _("%(place)s is no longer a git checkout. If you moved it, move it back."),
    Cause.NO_WORK: _("Its worktree and its branch are no longer there."),
    Cause.HALF_MADE: _("git never finished making its worktree, so files are missing there. It cannot be merged."),
    Cause.FOREIGN: _("%(place)s is no longer a worktree of this repository, so it cannot be merged."),
    Cause.TOO_MANY: _("Too many files are new in %(place)s. List what is generated in .gitignore."),
    Cause.NO_TARGET: _("There is no branch %(place)s any more. Choose the branch to merge into."),
    Cause.CHECKED_OUT_TWICE: _("%(place)s is checked out in several folders. Switch all but one away: %(paths)s"),
    Cause.CHECKOUT_MISSING: _("git has the branch checked out in %(place)s, which is gone. Run `git worktree prune`."),
    Cause.UNDER_WAY: _("A merge, a rebase or the like is under way in %(place)s. Finish or abort it first."),
    Cause.LOCKED: _("Another git command holds %(paths)s. If none is running, delete that file."),
    Cause.EDITED: _("You have uncommitted changes to these files in %(place)s. Commit or stash them first: %(paths)s"),
    Cause.FILTERED: _(
        "A git filter hides a part of these files in %(place)s, which would be lost. "
        "Move them away, and run `git restore` on them: %(paths)s"
    ),
    Cause.IN_THE_WAY: _("These exist only in %(place)s, and would be overwritten. Move them away first: %(paths)s"),
    Cause.SUBMODULE_COMMIT: _(
        "These submodules point to a commit that only the worktree has. Push it first: %(paths)s"
    ),
}

_CONFLICTS = {
    Kind.LINES: _("Both sides changed the same lines. Between the markers, the task's come first."),
    Kind.MARKERS: _("It still has conflict markers."),
    Kind.WHOLE_FILE: _("Both sides changed it, and it cannot be merged line by line."),
    Kind.ABSENT_IN_TASK: _("The task deleted or moved it, and the other side changed it."),
    Kind.ABSENT_IN_OTHER: _("The task changed it, and the other side deleted or moved it."),
    Kind.FOLDERS: _("A folder was moved to several places, so check where new files land."),
    Kind.IN_THE_WAY: _("Your checkout has its own, which git does not track. Move yours away, or leave this one out."),
}

_LOSSES = {
    leftovers.Kind.EDIT: _("Uncommitted in a submodule"),
    leftovers.Kind.COMMITS: _("Commits that only this submodule has"),
    leftovers.Kind.REPOSITORY: _("History of an inner repository"),
    leftovers.Kind.BRANCH: _("Commits that only this branch has"),
    leftovers.Kind.DETACHED: _("Commits that no branch has"),
    leftovers.Kind.FILTERED: _("Partly hidden from git by a filter"),
    leftovers.Kind.STAGED: _("Staged, and then deleted"),
    leftovers.Kind.IGNORED: _("Ignored by git"),
    leftovers.Kind.PROGRAM: _("A terminal or program is open there"),
    "session": _("A session is open there"),
    "left_out": _("Left out of the merge"),
}


@contextlib.contextmanager
def as_a_refusal() -> Iterator[None]:
    """Turns what the machine reports into a `ValidationError`."""
    try:
        yield
    except Blocked as error:
        raise ValidationError(of_obstacle(error.obstacle)) from None
    except NoGit:
        text = gettext("A task's worktree needs git %(version)s or later.")
        raise ValidationError(text % {"version": ".".join(map(str, git.OLDEST_VERSION))}) from None
    except GitError as error:
        raise ValidationError(gettext("git refused: %(reason)s") % {"reason": _brief(error)}) from None
    except OSError as error:
        text = gettext("A file could not be read or moved: %(reason)s")
        raise ValidationError(text % {"reason": _brief(error)}) from None


def of_obstacle(obstacle: Obstacle) -> str:
    if obstacle.cause == Cause.NO_TARGET and not obstacle.place:
        return gettext("The task began on a detached HEAD. Choose the branch to merge into.")
    return diffs.shown(str(_CAUSES[obstacle.cause]) % {"place": obstacle.place, "paths": _listed(obstacle.paths)})


def of_conflict(kind: Kind) -> str:
    return str(_CONFLICTS[kind])


def of_loss(kind: str) -> str:
    return str(_LOSSES[kind])


def _listed(paths: Sequence[str]) -> str:
    named = ", ".join(paths[:_NAMED])
    return f"{named} (+{len(paths) - _NAMED})" if len(paths) > _NAMED else named


def _brief(error: Exception) -> str:
    return " ".join(diffs.shown(str(error)).split())[:_COMPLAINT_LIMIT]
