"""Tasks as lists show them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import Case, Max, Q, QuerySet, When
from django.utils import timezone
from django.utils.translation import gettext as _

from plans import topics
from plans.checks import verdicts, wording
from plans.checks.verdicts import Checks, Verdict
from plans.models import Branch, CommandRun, Merge, PlanKey, PlanSummary, PullRequest, Task, TaskResult
from plans.models.branches import KEPT_FOR
from plans.starting import holds
from plans.starting.terms import Terms, has_changed
from rabisite.manager import key_of, wire
from rabisite.runtime import quick_sql
from rabisite.sessions import catalogue, drivers
from rabisite.sessions.gauges import LIMITED
from rabisite.sessions.listing import Group
from rabisite.sessions.models import Session

SHOWN = 100


@dataclass(frozen=True)
class Outcome:
    """What a task has come to, once nothing more happens by itself."""

    kind: str  # ready or failed
    at: datetime
    key: str  # It stays the same while there is no new news.


@dataclass(frozen=True)
class TaskRow:
    task: Task
    plan: PlanSummary | None
    session: Session | None
    agent_name: str
    branch: Branch | None
    landed_at: datetime | None
    checks: Checks
    setup: CommandRun | None  # The last, until the task has started.
    pull: PullRequest | None

    @property
    def name(self) -> str:
        return self.plan.summary.name if self.plan else self.task.title

    @cached_property
    def terms(self) -> Terms | None:
        """Of a task that has not started."""
        return Terms.cached(self.plan) if self.task.is_waiting else None

    @cached_property
    def has_changed(self) -> bool:
        return self.task.is_waiting and has_changed(self.task, self.plan)

    @property
    def text(self) -> str:
        """What a task that has not started would start on: as it was typed, unless its plan has been edited."""
        if self.terms is None or self.terms.key == self.task.outline_key:
            return self.task.text
        return self.terms.text

    @property
    def needs_its_owner(self) -> bool:
        """It will not start until they act."""
        is_held = self.task.state == Task.State.QUEUED and self.task.hold in holds.FOR_THE_OWNER
        return is_held or self.task.state == Task.State.FAILED

    @property
    def is_its_session(self) -> bool:
        """Lists then show the session in its place."""
        return self.task.state == Task.State.STARTED and self.session is not None

    @property
    def is_working(self) -> bool:
        return bool(self.session and self.session.is_in_turn)

    @property
    def is_put_away(self) -> bool:
        return bool(self.branch and self.branch.kept_until and not self.task.is_waiting)

    @property
    def can_be_reviewed(self) -> bool:
        """Also when its agent has stopped without saying that it has finished."""
        has_work = bool(self.branch and self.branch.has_worktree and not self.branch.action)
        return has_work and self.task.state == Task.State.STARTED and not self.is_working

    @property
    def stage(self) -> str:
        """The task's state. Then come checking, failing, finished, conflict or a state of its branch."""
        task, branch = self.task, self.branch
        if branch and branch.action:
            return "busy"
        if task.state != Task.State.STARTED or self.is_working:
            return task.state
        if branch and not branch.has_worktree:
            return branch.state
        if branch and branch.conflicts_seen_at:
            return "conflict"
        # A reply after the merge may have brought more work.
        if branch and branch.state == Branch.State.MERGED and not self._has_worked_since_the_merge:
            return branch.state
        if self.checks.is_under_way:
            return "checking"
        if self.checks.verdict == Verdict.FAILED:
            return "failing"
        if self.session and self.session.will_go_on:
            return task.state
        return "finished" if self.plan and holds.is_complete(self.plan.summary) else task.state

    @property
    def is_setting_up(self) -> bool:
        return bool(self.setup and self.setup.is_running)

    @property
    def can_be_checked(self) -> bool:
        has_work = self.can_be_reviewed if self.branch else self.task.state == Task.State.STARTED
        is_at_rest = not (self.is_working or self.checks.is_under_way)
        return has_work and is_at_rest and self.checks.verdict != Verdict.NONE and self.stage != "conflict"

    @property
    def check_words(self) -> str:
        return wording.of_checks(self.checks)

    @property
    def shows_checks(self) -> bool:
        """Without a check command, a page offers to set one."""
        if self.session and self.session.will_go_on:
            return False
        if self.branch:
            return self.can_be_reviewed and self.stage != Branch.State.MERGED
        return self.checks.verdict != Verdict.NONE and not self.is_working

    @property
    def command_topics(self) -> str:
        return wire.dump([topics.command(self.task.pk)])

    @property
    def goes_on_by_itself(self) -> bool:
        """Although its agent rests."""
        if self.session and self.session.will_go_on:
            return True
        return self.stage == "checking" or (self.stage == "failing" and self.checks.goes_to_the_agent)

    @property
    def is_told_by_its_turn(self) -> bool:
        """How its last turn ended says more than how far its plan has come."""
        is_cut_short = bool(self.session and (self.session.has_failed or self.session.has_stopped_at_a_limit))
        return is_cut_short and self.stage in ("finished", Task.State.STARTED)

    @property
    def outcome(self) -> Outcome | None:
        task, session, stage = self.task, self.session, self.stage
        if stage == Task.State.FAILED:
            return Outcome("failed", task.claimed_at or task.created_at, key_of(stage, task.attempt))
        if not (session and session.ended_at) or self.is_working or self.goes_on_by_itself:
            return None
        if stage not in (Task.State.STARTED, "finished", "failing", "conflict"):
            return None
        if session.ending in ("aborted", LIMITED):
            return None
        run = self.checks.run
        at = max(session.ended_at, (run and run.ended_at) or session.ended_at)
        is_ready = stage == "finished" and session.ending not in Session.FAILURES
        return Outcome("ready" if is_ready else "failed", at, key_of(stage, session.ended_seq))

    @property
    def has_stopped_short(self) -> bool:
        has_had_a_turn = self.session is None or self.session.ended_at is not None
        return self.stage == Task.State.STARTED and has_had_a_turn and not (self.is_working or self.goes_on_by_itself)

    @property
    def word(self) -> str:
        if self.branch and self.branch.action:
            return self.branch.get_action_display()
        if self.session and self.session.will_go_on and self.stage == Task.State.STARTED:
            return str(Group.WAITING.label)
        if self.has_stopped_short:
            return _("Not finished")
        if self.is_setting_up:
            return _("Setting up…")
        own = dict(Branch.State.choices) | {
            "checking": _("Checking…"),
            "failing": _("Checks fail"),
            "conflict": _("Conflict"),
            "finished": _("Finished"),
        }
        return str(own.get(self.stage) or self.task.get_state_display())

    @property
    def last_result(self) -> TaskResult | None:
        """Of its last turn. None until that has been read."""
        result = self.checks.result
        if result and self.session and not result.is_behind(self.session):
            return result
        return None

    @property
    def is_ready_to_merge(self) -> bool:
        """Not while its last result is a failure, even if that is of an older tree."""
        is_empty = self.last_result and self.last_result.is_empty
        return self.can_be_reviewed and not (is_empty or self.checks.standing_failure or self.is_told_by_its_turn)

    @property
    def finished_word(self) -> str:
        return _("Ready to merge") if self.is_ready_to_merge else self.word

    @property
    def why(self) -> str:
        if self.has_changed and not self.task.problem:
            return str(holds.Hold(holds.HoldKind.CHANGED))
        if self.task.state == Task.State.QUEUED:
            return str(holds.Hold(self.task.hold, self.task.hold_subject)) if self.task.hold else ""
        if self.stage == "failing" and (run := self.checks.run) and run.is_for_the_agent and run.hold:
            return str(holds.Hold(run.hold, run.hold_subject))
        return self.task.problem

    @property
    def _has_worked_since_the_merge(self) -> bool:
        ended_at = self.session.ended_at if self.session else None
        return bool(ended_at and self.landed_at and ended_at > self.landed_at)


def of(found: QuerySet[Task]) -> list[TaskRow]:
    tasks = list(found[:SHOWN])
    if not tasks:
        return []
    named = PlanSummary.objects.filter(
        source=tasks[0].source,
        role_id__in={each.role_id for each in tasks},
        plan_id__in=[each.plan_id for each in tasks],
    )
    plans = {each.key: each for each in named.select_related("detail")}
    sessions = catalogue.among([each.session_id for each in tasks])
    names = {each.key: each.name for each in drivers.offers()}
    landed_at = Max("merges__at", filter=Q(merges__state=Merge.State.LANDED))
    branches = {each.task_id: each for each in Branch.objects.filter(task__in=tasks).annotate(landed_at=landed_at)}
    checks, setups = verdicts.among(tasks, sessions, timezone.now()), _setups_of(tasks)
    pulls = PullRequest.by_branch(branches.values())
    rows = []
    for task in tasks:
        branch = branches.get(task.pk)
        if branch:
            branch.task = task
        about = (plans.get(task.key), sessions.get(task.session_id), names.get(task.agent, task.agent))
        commands = (checks[task.pk], setups.get(task.pk))
        pull = pulls.get(branch.pk) if branch else None
        rows.append(TaskRow(task, *about, branch, branch.landed_at if branch else None, *commands, pull))
    return rows


def unfinished(source: str, repository_key: str = "") -> list[TaskRow]:
    """After them come those that were discarded and can still be restored."""
    is_kept = Q(branch__is_restorable=True, branch__removed_at__gt=timezone.now() - KEPT_FOR)
    tasks = (Task.objects.unfinished() | Task.objects.filter(is_kept)).filter(source=source)
    if repository_key:
        tasks = tasks.filter(repository_key=repository_key)
    put_away_at = Case(When(state=Task.State.STARTED, then="branch__removed_at"))
    return of(tasks.order_by(put_away_at.desc(nulls_first=True), "pk"))


def of_sessions(source: str, session_ids: Collection[str]) -> dict[str, TaskRow]:
    """The task that each of these sessions was started for, where there is one."""
    found = of(Task.objects.filter(source=source, session_id__in=session_ids).order_by("pk"))
    return {each.task.session_id: each for each in found}


def at(key: PlanKey) -> TaskRow | None:
    if not quick_sql.has_rows(Task, **key._asdict()):
        return None
    return next(iter(of(Task.objects.at(key))), None)


def _setups_of(tasks: list[Task]) -> dict[int, CommandRun]:
    unstarted = [each for each in tasks if each.state in (Task.State.STARTING, Task.State.FAILED)]
    if not unstarted:
        return {}
    runs = CommandRun.objects.filter(task__in=unstarted, kind=CommandRun.Kind.SETUP).defer("output")
    return {each.task_id: each for each in runs}
