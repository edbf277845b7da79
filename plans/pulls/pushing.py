"""Pushing exactly the work that was shown, and giving it one pull request.

Each step first asks whether it is done already. So another press finishes one that was cut off, and repeats nothing.
"""

import contextlib
from dataclasses import dataclass
from typing import Any

import click
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from plans.branches import claims, reviewing
from plans.models import Branch, PullRequest
from plans.pulls import looking, offers, words
from plans.pulls.offers import Offer
from rabisite.machine import forges, github, remotes, worktrees
from rabisite.machine.github import GhError, NoGh, SignedOut
from rabisite.machine.pull_reports import Report, Standing, Talk
from rabisite.machine.remotes import Route
from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread


@dataclass(frozen=True)
class Order:
    version: str
    destination: str
    text: dict[str, str]  # the title and the body
    edited: frozenset[str] = frozenset()  # Which of the two the owner has changed. The other may be newer on GitHub.
    ended: int | None = None  # the number of the pull request that the page showed as closed or merged
    accepted: frozenset[str] = frozenset()  # the discarded branches whose work the owner lets go along


async def push(branch: Branch, order: Order) -> None:
    """Afterwards it has a pull request or a link to open one, or the branch's `problem` says why not."""
    await db.read(reviewing.require_idle, branch)
    async with claims.claimed(branch, Branch.Action.PUSH, settle):
        pull = await db.write(_begin, branch, order)
        try:
            await _carry_out(pull, order)
        except Exception:  # Not `finally`: a site that is being stopped leaves the mark for `settle`.
            await db.write(pull.change, is_under_way=False)
            raise
        await db.write(pull.change, is_under_way=False)


async def settle(branch: Branch) -> None:
    """The next look finds a pull request that was opened just before a crash."""
    pull = await db.read(PullRequest.of, branch)
    if pull and pull.is_under_way:
        problem = _("The push was cut off. Press the button again, which opens no second pull request.")
        await db.write(branch.change, problem=problem)
        await db.write(pull.change, is_under_way=False, due_at=timezone.now())


@transaction.atomic
def choose_remotes(branch: Branch, push_remote: str, base_remote: str) -> None:
    pull, _is_new = PullRequest.objects.get_or_create(branch=branch)
    if branch.action or pull.is_open or (pull.state == PullRequest.State.MERGED and not pull.is_recorded):
        raise claims.has_changed()
    if push_remote != pull.push_remote:  # What was pushed is not there.
        pull.change(pushed="", link="")
    pull.change(push_remote=push_remote, base_remote=base_remote)


@transaction.atomic
def _begin(branch: Branch, order: Order) -> PullRequest:
    """The text is kept before anything can fail."""
    pull, _is_new = PullRequest.objects.get_or_create(branch=branch)
    pull.branch = branch
    is_first = pull.number is None or order.ended is not None
    typed = {name: text for name, text in order.text.items() if is_first or name in order.edited}
    pull.change(unsent=pull.unsent | typed, is_under_way=True, output="")
    return pull


async def _carry_out(pull: PullRequest, order: Order) -> None:
    branch = pull.branch
    await _require_one_to_push_to(pull, order)
    offer = await _require_as_shown(pull, order)
    route = offer.route
    if not await in_thread(remotes.tip_at, branch.place.repository, route.base, offer.target):
        text = _("%(remote)s has no branch %(branch)s. Push that first, or choose another branch to merge into.")
        raise _not_pushed(text % {"remote": route.base.name, "branch": offer.target})
    await _aim(pull, route)
    tip = await in_thread(remotes.tip_at, branch.place.repository, route.push, branch.name)
    await db.write(_note_tip, pull, tip)
    output = await _push(pull, route, await _commit(pull, offer, order), tip)
    if not pull.host:
        home = f"https://{route.push.address}" if route.push.address else ""
        await db.write(pull.change, link=forges.link_in(output) or pull.link or home)
        return
    head = github.head_of(pull.fork_address, branch.name)
    await db.write(pull.change, link=forges.form_on_github(pull.base_address, offer.target, head, **order.text))
    try:
        await _open_or_update(pull, offer.target, order)
    except (NoGh, SignedOut) as error:
        await db.write(pull.change, trouble=words.of_failure(error))
    except GhError as error:
        text = _("The branch is pushed, but gh failed: %(reason)s") % {"reason": error}
        raise ValidationError(text) from None


async def _require_one_to_push_to(pull: PullRequest, order: Order) -> None:
    """Another pull request follows one that has ended only if the owner saw that it has."""
    if pull.host:
        await looking.look(pull)
    if not pull.has_ended:
        return
    if order.ended != pull.number:
        raise _not_pushed(_("The pull request has been merged or closed meanwhile."))
    if pull.state == PullRequest.State.MERGED and not pull.is_recorded:
        raise _not_pushed(_("The merge of the last pull request has not been fetched yet."))


async def _require_as_shown(pull: PullRequest, order: Order) -> Offer:
    offer = await offers.of(pull.branch, pull, await reviewing.read(pull.branch))
    if offer is None:
        raise claims.has_changed()
    own = offer.review.work
    is_committed_since = (pull.version, pull.commit) == (order.version, own.commit)  # by an earlier press
    if offer.destination != order.destination or not (offer.version == order.version or is_committed_since):
        raise _not_pushed(_("The work, or where it would go, has changed since you saw it."))
    if offer.obstacle:
        raise _not_pushed(offer.obstacle)
    discarded = {str(each.pk) for each in offer.carried if each.state == Branch.State.DISCARDED}
    if not order.accepted.issuperset(discarded):
        raise _not_pushed(_("It would bring along work that you discarded. Tick that, if you want it after all."))
    return offer


async def _aim(pull: PullRequest, route: Route) -> None:
    if pull.is_open:  # It stays where it is, also if its repository has been renamed.
        return
    base, fork = route.base.address, route.push.address
    where: dict[str, Any] = {"host": "", "repository": "", "fork": ""}
    if base and fork and base.host == fork.host and await in_thread(github.serves, base):
        where = {"host": base.host, "repository": base.path, "fork": fork.path if route.is_fork else ""}
    if pull.has_ended:
        await db.write(pull.begin_another)
    await db.write(pull.change, push_remote=route.push.name, base_remote=route.base.name, **where)


def _note_tip(pull: PullRequest, tip: str) -> None:
    if not tip:
        pull.change(foreign_tip="")
    elif tip == pull.commit:  # An earlier push may have arrived unnoticed.
        pull.change(pushed=tip)
    elif tip != pull.pushed:
        pull.change(foreign_tip=tip)


async def _commit(pull: PullRequest, offer: Offer, order: Order) -> str:
    place, own = pull.branch.place, offer.review.work
    commit = await in_thread(lambda: worktrees.commit_of(place.repository, own, order.text["title"], may_sign=True))
    await db.write(pull.change, version=order.version, commit=commit)
    if not own.is_committed:
        await in_thread(worktrees.stand_on, place, commit)
    return commit


async def _push(pull: PullRequest, route: Route, commit: str, tip: str) -> str:
    """`tip` is what the remote has now. Returns what was printed."""
    place, output = pull.branch.place, ""
    if tip != commit:
        replacing = await in_thread(_tip_to_replace, pull, tip, commit)
        has_worked, output = await in_thread(remotes.push, place, route.push, commit, replacing=replacing)
        output = click.unstyle(output).strip()
        if not has_worked:
            await db.write(pull.change, output=output)
            raise ValidationError(_("The push failed. What git and the hook printed is under its button."))
    now = timezone.now()
    replaced = pull.standing.head if pull.standing.head != commit else ""
    await db.write(pull.change, pushed=commit, pushed_at=now, replaced=replaced, due_at=now)
    await db.write(looking.note_work, pull, False, now)
    return output


def _tip_to_replace(pull: PullRequest, tip: str, commit: str) -> str:
    """The agent may have amended or rebased what the site pushed. What others pushed is never overwritten."""
    git = pull.branch.place.repository
    if not tip or git.is_ancestor(tip, commit):
        return ""
    if tip == pull.pushed and (not pull.foreign_tip or git.is_ancestor(pull.foreign_tip, commit)):
        return tip
    text = _(
        "Someone else has pushed commits to %(branch)s that the worktree lacks. Merge them there, or ask the agent to."
    )
    raise _not_pushed(text % {"branch": f"{pull.push_remote}/{pull.branch.name}"})


async def _open_or_update(pull: PullRequest, target: str, order: Order) -> None:
    await looking.ask(pull)
    if pull.number is None:
        where = (pull.base_address, pull.fork_address, pull.branch.name)
        try:
            number, url = await in_thread(github.create, *where, target, order.text)
        except GhError:
            with contextlib.suppress(GhError):  # Only its answer may have been lost.
                await looking.ask(pull)
            if pull.number is None:
                raise
        else:
            standing = Standing(PullRequest.State.OPEN.value, url, target, pull.pushed)
            talk = Talk(order.text["title"], order.text["body"])
            await db.write(looking.store, pull, Report(number, standing, talk), timezone.now())
    elif pull.unsent and pull.is_open:
        await in_thread(github.edit, pull.base_address, pull.number, pull.unsent)
        await db.write(pull.change, unsent={})
    else:
        return
    await looking.look(pull)


def _not_pushed(why: str) -> ValidationError:
    return ValidationError(_("Nothing was pushed. %(why)s") % {"why": why})
