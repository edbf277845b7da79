"""A task's branch in a real repository, driven in process as its page drives it."""

import asyncio
import contextlib
import math
import os
import uuid
from pathlib import Path
from unittest import mock

from plans.branches import deciding, making, merging, removing, reviewing, upkeep
from plans.branches.shown import Shown
from plans.models import Branch, Task
from rabisite.machine import moving, processes, repositories
from rabisite.machine.conflicts import Side
from rabisite.machine.landing import Wish
from rabisite.runtime import paths


class Job:
    """`files` is its worktree, in which the test plays the agent."""

    def __init__(self, checkout, title="Prune", after=()):
        self.checkout = checkout
        self.task = Task.objects.create(
            source="builtin",
            role_id="default",
            plan_id=uuid.uuid4().hex,
            title=title,
            folder=str(checkout.path),
            repository_key=paths.workspace_identity(repositories.of(str(checkout.path)).repository),
            wants_worktree=True,
            after=[[each.task.role_id, each.task.plan_id] for each in after],
            state=Task.State.STARTED,
            session_id=uuid.uuid4().hex,
            language="en",
        )

    def make(self):
        branch, self.left_to_merge = asyncio.run(making.make(self.task))
        self.files = self.checkout.at(Path(branch.worktree))
        return self

    @property
    def branch(self):
        return Branch.of(self.task)

    def read(self):
        return asyncio.run(reviewing.read(self.branch))

    def review(self):
        return self.read().review

    def landing_files(self):
        found = self.review()
        return (
            self.checkout.git("diff", "--name-only", "--no-renames", "-z", found.onto, found.tree)
            .decode()
            .split("\0")[:-1]
        )

    def open_conflicts(self):
        return {each.path: each.kind for each in self.review().open_conflicts}

    def choose(self, path, side):
        keys = [each.key for each in self.review().conflicts if each.path == path]
        asyncio.run(deciding.choose(self.branch, keys, Side(side)))

    def aim_at(self, target):
        asyncio.run(deciding.aim_at(self.branch, target))

    def merge(self, seen=None, *, accepted=(), message="Prune the trees", **wish):
        """Like each action, it returns why it was not carried out."""
        order = merging.Order(
            Shown.of(seen or self.review()), Wish(self.task.title, message, **wish), frozenset(accepted)
        )
        return self._do(merging.merge, order)

    def losses(self):
        return asyncio.run(removing.losses_of(self.branch, self.review()))

    def named_losses(self):
        return [name for _kind, name in self.losses().items]

    def remove(self, seen=None):
        return self._do(removing.remove, (seen or self.losses()).version)

    def discard(self, seen=None):
        return self._do(removing.discard, (seen or self.losses()).version)

    def restore(self):
        return self._do(removing.restore)

    def _do(self, action, *arguments):
        asyncio.run(action(self.branch, *arguments))
        return self.branch.problem


def restart():
    """What the site does after a crash. These tasks have no plans to finish."""
    with mock.patch.object(upkeep.planning, "finish", return_value=True):
        asyncio.run(upkeep.run_once())


def state_of(folder):
    """Each file's bytes and each link's target, without git's own."""
    found = {}
    for parent, inner, files in os.walk(folder):
        inner[:] = [each for each in inner if each != ".git"]
        for path in (Path(parent, name) for name in [*inner, *files] if name != ".git"):
            name = path.relative_to(folder).as_posix()
            if path.is_symlink():
                found[name] = b"link to " + os.fsencode(path.readlink())
            elif path.is_file():
                found[name] = path.read_bytes()
    return found


def everything_in(checkout):
    """Its files, what is staged, and where its HEAD and its branches are."""
    own = [each for each in checkout.git("show-ref", "--head").splitlines() if b"rabisite/" not in each]
    return {"files": state_of(checkout.path), "staged": checkout.git("ls-files", "--stage"), "branches": own}


class Killed(BaseException):
    """No handler of the product's catches it."""


@contextlib.contextmanager
def killed_at(number, *, of_the_move=False):
    """The site and its helper die before their git command of that number. Yields a list that then has an item.

    With `of_the_move`, the count begins when the checkout is about to change.
    """
    left, kills = math.inf if of_the_move else number, []

    def mortal(function):
        def call(*arguments, **options):
            nonlocal left
            left -= 1
            if left <= 0:
                kills.append(arguments)
                raise Killed
            return function(*arguments, **options)

        return call

    def move(scratch):
        nonlocal left
        left = min(left, number)
        carry_out_here(scratch)

    with (
        mock.patch.object(processes, "start", mortal(processes.start)),
        mock.patch.object(moving, "_tell", mortal(moving._tell)),
        mock.patch.object(moving, "_in_its_own_process", move),
        contextlib.suppress(Killed),
    ):
        yield kills


def carry_out_here(scratch):
    (scratch / "move.log").touch()
    moving.carry_out(scratch)
