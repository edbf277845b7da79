"""What the owner settles before a merge: its target, and its conflicts."""

from collections.abc import Collection

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils.translation import gettext as _

from plans.branches import claims, reviewing, wording
from plans.branches.shown import Shown
from plans.models import Branch
from rabisite.machine import diffs, worktrees
from rabisite.machine.conflicts import Side
from rabisite.manager import key_of
from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue, controls

_FILES_TOLD = 60  # A reply has a limit.


def targets_for(branch: Branch) -> list[str]:
    """It runs git."""
    with wording.as_a_refusal():
        own = worktrees.own_branch(branch.place)
        return [each for each in branch.place.repository.branches() if each != own]


async def aim_at(branch: Branch, target: str) -> None:
    if target not in await in_thread(targets_for, branch):
        raise ValidationError(_("There is no such branch."))
    await _change(branch, target=target)


async def choose(branch: Branch, keys: Collection[str], side: Side) -> None:
    """No file changes. The choice applies to the result, for as long as that conflict is the same."""
    found = (await reviewing.read(branch)).review
    named = [each for each in found.conflicts if each.key in keys and side in each.options]
    if not named:
        raise claims.has_changed()
    await _change(branch, choices=branch.choices | {key: side for each in named for key in each.keys_for(side)})


async def start_afresh(branch: Branch) -> None:
    await _change(branch, choices={}, amendments={})


async def hand_over(branch: Branch, shown: Shown) -> None:
    """The site begins the merge, because an agent's sandbox may let it edit files but not run git."""
    await db.read(reviewing.require_idle, branch)
    session = await db.read(catalogue.find, branch.task.session_id)
    if session is None:
        raise ValidationError(_("Its session is gone. Resolve the conflict in the worktree yourself."))
    async with claims.claimed(branch, Branch.Action.RESOLVE, settle):
        found = (await reviewing.read(branch)).review
        if found.version != shown.version or not found.conflicts_for_the_agent:
            raise claims.has_changed()
        await in_thread(worktrees.begin_merge, branch.place, found, branch.task.title)
        text = _(
            "Your work conflicts with %(branch)s. A merge of that is begun in your worktree. Resolve the conflicts "
            "in these files, keeping what both sides meant. You need not commit."
        ) % {"branch": branch.target}
        files = [
            f"{diffs.shown(each.path)}: {wording.of_conflict(each.kind)}"
            for each in found.conflicts_for_the_agent[:_FILES_TOLD]
        ]
        nonce = key_of(branch.pk, session.ended_seq)  # Two clicks in one turn send one message.
        await db.write(controls.reply, session, "\n".join([text, *files])[: controls.REPLY_LIMIT], nonce)


async def settle(branch: Branch) -> None:
    """A hand-over that was cut off needs nothing: the next review reads the worktree as it is."""


async def _change(branch: Branch, **values: object) -> None:
    if not await db.write(branch.change, Q(action="", has_worktree=True), problem="", **values):
        raise claims.has_changed()
