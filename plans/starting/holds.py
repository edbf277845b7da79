"""Why a queued task may not start yet."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from django.db import models
from django.utils.translation import gettext_lazy as _

from plans.advance import budgets, cases, resume_holds, verdicts
from plans.advance.reasons import Reason
from plans.cache import details
from plans.checks import verdicts as verdicts_of_checks
from plans.feedback import requests
from plans.models import Branch, PlanSummary, Policy, Task
from plans.starting import config, places, terms
from plans.starting.awaited import AwaitedPlan
from plans.starting.places import Place
from rabisite.machine import repositories, work
from rabisite.machine.git import Git, GitError
from rabisite.manager import wire
from rabisite.manager.decisions import Verdict
from rabisite.runtime import paths
from rabisite.sessions import drivers, metering
from rabisite.sessions.models import Session


class HoldKind(models.TextChoices):
    """Beside these, the `Reason`s that hold up a rule hold up the queue."""

    UNFINISHED = "unfinished", _("It waits for “%(name)s”.")
    FAILED = "failed", _("It is held, because “%(name)s” failed.")
    INTERRUPTED = "interrupted", _("It is held, because you stopped the last turn of “%(name)s”.")
    REJECTED = "rejected", _("It is held, because “%(name)s” was rejected.")
    CLOSED = "closed", _("It is held, because “%(name)s” was closed unfinished.")
    GONE = "gone", _("It is held, because the plan “%(name)s” cannot be found.")
    DISCARDED = "discarded", _("It is held, because the work of “%(name)s” was discarded.")
    UNMERGED = "unmerged", _("It waits until the work of “%(name)s” is merged.")
    UNPULLED = "unpulled", _("It waits until you have pulled the work of “%(name)s” into its checkout.")
    ELSEWHERE = "elsewhere", _("It waits until its checkout is on a branch that has the work of “%(name)s”.")
    UNCOMMITTED = "uncommitted", _("It waits until the work of “%(name)s” is committed.")
    CHECKING = "checking", _("It waits until the work of “%(name)s” has passed its checks.")
    UNCHECKED = "unchecked", _("It is held, because the work of “%(name)s” has not passed its checks.")
    EARLY = "early", _("It waits for its time.")
    LIMITED = "limited", _("It waits until the usage limit of %(name)s is over.")
    CHANGED = "changed", _("It is held, because its plan has changed since you last saw it.")
    NEVER_STARTED = "never_started", _("It is held, because “%(name)s” was marked as finished without having started.")
    TAKEN = "taken", _("Its plan has got another session.")
    NO_AGENT = "no_agent", _("It waits until %(name)s is installed or connected.")
    FULL = "full", _("The repository has as many sessions as it may: %(name)s")
    SAME_FOLDER = "same_folder", _("Another session works in its folder: %(name)s")


FOR_THE_OWNER = (HoldKind.CHANGED, HoldKind.NEVER_STARTED)  # Waiting does not end these; the owner has to act.


@dataclass(frozen=True)
class Hold:
    code: str
    subject: str = ""

    def __str__(self) -> str:
        if self.code in Reason.__members__:
            return str(Reason[self.code].text)
        return str(HoldKind(self.code).label) % {"name": self.subject}


def is_complete(plan: wire.Summary | wire.Plan) -> bool:
    return plan.presentation.role == "completed"


def of(task: Task, now: datetime) -> Hold | None:
    """It may run git."""
    return next(_all_holds(task, now), None)


def by_limits(task: Task, now: datetime) -> Hold | None:
    """Those that a claim checks again, under its lock. They hold whatever the site sends to a task unasked."""
    row = details.find(task.key)
    if reason := next(_reasons_of_rules(task, row.status if row else "", now), None):
        return Hold(reason.name)
    if metering.limited_until(task.agent, task.model, now):
        return Hold(HoldKind.LIMITED, _offer_for(task).name)
    at_work = places.at_work(task.repository_key, task, task.session_id)
    resting = []
    if task.state != Task.State.STARTED:  # Two that have both begun would otherwise wait for each other.
        resting = places.about_to_go_on(task, now)
    next_up = [Place.of(each) for each in resting if resume_holds.is_next(each, now)]
    in_the_room = at_work + [each for each in next_up if each not in at_work]
    if len(in_the_room) >= config.SESSIONS.get():
        return Hold(HoldKind.FULL, " · ".join(each.name for each in in_the_room))
    for each in (*at_work, *map(Place.of, resting)):
        if not task.wants_worktree and each.shares_a_checkout_with(task.folder):
            return Hold(HoldKind.SAME_FOLDER, each.name)
    return None


def _offer_for(task: Task) -> drivers.AgentOffer:
    absent = drivers.AgentOffer(task.agent, task.agent, is_there=False)
    return next((each for each in drivers.offers() if each.key == task.agent), absent)


def _all_holds(task: Task, now: datetime) -> Iterator[Hold]:
    if hold := _by_its_own_plan(task):
        yield hold
    if task.not_before and now < task.not_before:
        yield Hold(HoldKind.EARLY)
    awaited = [AwaitedPlan.at(key) for key in task.awaited]
    unfinished = [Hold(kind, each.name) for each in awaited if (kind := _by_standing(each, now))]
    yield from sorted(unfinished, key=lambda hold: hold.code == HoldKind.UNFINISHED)  # A failure is the news.
    offer = _offer_for(task)
    if not offer.is_there:
        yield Hold(HoldKind.NO_AGENT, offer.name)
    if hold := by_limits(task, now):
        yield hold
    yield from (Hold(kind, each.name) for each in awaited if (kind := _by_work(task, each)))


def _by_its_own_plan(task: Task) -> Hold | None:
    row = details.find(task.key)
    if row is None:
        return Hold(HoldKind.GONE, task.title)
    plan = row.summary
    if plan.task_binding and plan.task_binding.session_id != task.session_id:
        return Hold(HoldKind.TAKEN)
    if plan.has_ended:
        return Hold(Reason.TERMINAL.name)
    if plan.is_set_aside:
        return Hold(Reason.PAUSED.name)
    if terms.has_changed(task, row):
        return Hold(HoldKind.CHANGED)
    if _verdict_at_its_step(row) in (Verdict.REJECTED, Verdict.CHANGES_REQUESTED):
        return Hold(Reason.NOT_APPROVED.name)
    return Hold(Reason.APPROVAL.name) if plan.presentation.role == "approval" else None


def _by_standing(awaited: AwaitedPlan, now: datetime) -> HoldKind | None:
    row, task, session = awaited.row, awaited.task, awaited.session
    branch = awaited.branch
    if branch and branch.action:
        return HoldKind.UNFINISHED
    is_merged = awaited.landing and not awaited.landing.is_partial
    if is_merged or (branch and branch.state == Branch.State.EMPTY):  # The owner has finished it.
        return HoldKind.UNFINISHED if awaited.is_working else None
    if row is None:
        return HoldKind.GONE
    if branch and branch.state == Branch.State.DISCARDED:
        return HoldKind.DISCARDED
    if session and session.has_failed:
        return HoldKind.FAILED
    if session and session.reported == Session.State.IDLE and session.ending == "aborted":
        return HoldKind.INTERRUPTED
    if is_complete(row.summary):
        if task and task.is_waiting and not session and terms.has_changed(task, row):
            return HoldKind.NEVER_STARTED
        # An agent finishes its last step a moment before it stops changing files.
        return HoldKind.UNFINISHED if awaited.is_working else _by_its_checks(awaited, now)
    if task and task.state == Task.State.FAILED:
        return HoldKind.FAILED
    if _verdict_at_its_step(row) == Verdict.REJECTED:
        return HoldKind.REJECTED
    presentation = row.summary.presentation
    return HoldKind.CLOSED if presentation.role == "closed" or "archived" in presentation.views else HoldKind.UNFINISHED


def _by_its_checks(awaited: AwaitedPlan, now: datetime) -> HoldKind | None:
    if awaited.task is None:
        return None
    checks = verdicts_of_checks.of(awaited.task, awaited.session, now)
    if checks.go_on_by_themselves:
        return HoldKind.CHECKING
    return None if checks.vouches_for_the_work else HoldKind.UNCHECKED


def _verdict_at_its_step(row: PlanSummary) -> str:
    plan = row.cached_detail.whole
    step = plan.step(plan.current_step_id) if plan else None
    approval = requests.approval_at(plan, step, row.cached_detail.feedback) if plan and step else None
    return approval.verdict if approval else ""


def _by_work(task: Task, awaited: AwaitedPlan) -> HoldKind | None:
    try:
        return _by_commits(task, awaited) if task.wants_worktree else _by_the_checkout(task, awaited)
    except GitError:  # The start meets the same trouble, and reports it.
        return None


def _by_commits(task: Task, awaited: AwaitedPlan) -> HoldKind | None:
    """A new worktree can take in any commit, but the site commits only in its own worktrees."""
    theirs = awaited.folder_in(task.repository_key)
    if theirs and not awaited.branch and work.has_uncommitted(Git(theirs)):
        return HoldKind.UNCOMMITTED
    return None


def _by_the_checkout(task: Task, awaited: AwaitedPlan) -> HoldKind | None:
    """A task without a worktree needs the work in the user's own checkout."""
    theirs, top = awaited.folder_in(task.repository_key), repositories.top_of(task.folder)
    if top is None or theirs == top:
        return None
    ours, landing = Git(top), awaited.landing
    if landing and awaited.task and awaited.task.repository_key == task.repository_key:
        if landing.is_partial:
            return HoldKind.UNMERGED
        if landing.pull_url:
            return None if ours.is_ancestor(landing.commit, "HEAD") else HoldKind.UNPULLED
        # The user may have rebased the target since, so its name counts too.
        has_it = ours.branch() == landing.target or ours.is_ancestor(landing.commit, "HEAD")
        return None if has_it else HoldKind.ELSEWHERE
    if theirs and (work.has_uncommitted(Git(theirs)) or not ours.is_ancestor(Git(theirs).commit_id(), "HEAD")):
        return HoldKind.UNMERGED
    return None


def _reasons_of_rules(task: Task, status: str, now: datetime) -> Iterator[Reason]:
    brake = cases.brake()
    if brake.is_stopped:
        yield Reason.STOPPED
    if brake.is_paused:
        yield Reason.FAILING
    places = (task.repository_key, paths.workspace_identity(task.folder))
    for policy in Policy.objects.filter(source=task.source, workspace__in=places):
        if verdicts.quiet_until(policy, now):
            yield Reason.QUIET
        if cases.budget_back_at(policy, now, is_dry=False):  # A start is real, even beside rules that run dry.
            yield Reason.BUDGET
        if stop := budgets.stops(policy, now).get(status):
            yield stop.reason
    if cases.is_full():
        yield Reason.CAPACITY
