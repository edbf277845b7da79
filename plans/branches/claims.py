"""One action on a branch at a time.

The row says which action it is. A lock on a file says whether the process that began it still lives.
"""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils.translation import gettext as _
from filelock import AsyncFileLock, FileLock, Timeout

from plans.branches import wording
from plans.models import Branch
from rabisite.manager import key_of
from rabisite.runtime import db

# It looks at what an action has really done, however that ended, and brings the rows up to date. It can be repeated.
Settling = Callable[[Branch], Awaitable[None]]


@contextlib.asynccontextmanager
async def claimed(branch: Branch, action: Branch.Action, settle: Settling) -> AsyncIterator[None]:
    """A refusal inside the block becomes the branch's `problem`, because its browser may have left by then."""
    with _lock_on(branch) as is_free:
        as_seen = Q(action="", has_worktree=branch.has_worktree, worktree=branch.worktree)
        if not (is_free and await db.write(branch.change, as_seen, action=action, problem="")):
            raise has_changed()
        try:
            with wording.as_a_refusal():
                yield
        except ValidationError as error:
            await db.write(branch.change, problem=error.messages[0])
        await _release(branch, settle)


@contextlib.asynccontextmanager
async def alone_in(repository_key: str) -> AsyncIterator[None]:
    """Two merges at once would each take the other's files for the user's, or for their own."""
    async with AsyncFileLock(Path(settings.DATA_DIR, "locks", f"repository-{key_of(repository_key)[:24]}")):
        yield


async def recover(branch: Branch, settle: Settling) -> None:
    """Settle an action whose process has died."""
    with _lock_on(branch) as is_free:
        if is_free and await db.read(Branch.objects.filter(pk=branch.pk, action=branch.action).exists):
            await _release(branch, settle)


def has_changed() -> ValidationError:
    return ValidationError(_("The task has changed meanwhile. Look at it again."))


async def _release(branch: Branch, settle: Settling) -> None:
    try:
        with wording.as_a_refusal():
            await settle(branch)
    except ValidationError as error:  # The claim stays, and the background job tries again.
        await db.write(branch.change, ~Q(problem=error.messages[0]), problem=error.messages[0])
    else:
        await db.write(branch.change, action="")


@contextlib.contextmanager
def _lock_on(branch: Branch) -> Iterator[bool]:
    lock = FileLock(Path(settings.DATA_DIR, "locks", f"branch-{branch.pk}"))
    with contextlib.suppress(Timeout):
        lock.acquire(blocking=False)
    try:
        yield lock.is_locked
    finally:
        lock.release()
