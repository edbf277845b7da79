"""Tasks as lists show them."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from plans.models import PlanKey, PlanSummary, Task
from plans.starting import holds
from rabisite.host import catalogue, drivers
from rabisite.host.models import Session
from rabisite.runtime import quick_sql

SHOWN = 100


@dataclass(frozen=True)
class TaskRow:
    task: Task
    plan: PlanSummary | None
    session: Session | None
    agent_name: str

    @property
    def name(self) -> str:
        return self.plan.summary.name if self.plan else self.task.title

    @property
    def is_working(self) -> bool:
        return bool(self.session and self.session.is_in_turn)

    @property
    def stage(self) -> str:
        """The task's state. Once it has started, that goes on to finished, conflict, merged or discarded."""
        task = self.task
        if task.state != Task.State.STARTED or self.is_working:
            return task.state
        if task.is_discarded:
            return "discarded"
        if task.conflicts:
            return "conflict"
        # A reply after the merge may have brought more work.
        if task.merged_commit and not (task.worktree and self._has_worked_since_the_merge):
            return "merged"
        return "finished" if self.plan and holds.is_complete(self.plan.summary) else task.state

    @property
    def word(self) -> str:
        own = {"discarded": _("Discarded"), "conflict": _("Conflict"), "merged": _("Merged"), "finished": _("Finished")}
        return own.get(self.stage) or self.task.get_state_display()

    @property
    def why(self) -> str:
        if self.task.state == Task.State.QUEUED:
            return str(holds.Hold(self.task.hold, self.task.hold_subject)) if self.task.hold else ""
        return self.task.problem

    @property
    def _has_worked_since_the_merge(self) -> bool:
        ended_at, merged_at = self.session.ended_at if self.session else None, self.task.merged_at
        return bool(ended_at and merged_at and ended_at > merged_at)


def of(found: QuerySet[Task]) -> list[TaskRow]:
    tasks = list(found[:SHOWN])
    if not tasks:
        return []
    named = PlanSummary.objects.filter(
        source=tasks[0].source,
        role_id__in={each.role_id for each in tasks},
        plan_id__in=[each.plan_id for each in tasks],
    )
    plans = {each.key: each for each in named}
    sessions = catalogue.among([each.session_id for each in tasks])
    names = {each.key: each.name for each in drivers.offers()}
    return [
        TaskRow(each, plans.get(each.key), sessions.get(each.session_id), names.get(each.agent, each.agent))
        for each in tasks
    ]


def unfinished(source: str, repository_key: str = "") -> list[TaskRow]:
    tasks = Task.objects.unfinished().filter(source=source)
    return of(tasks.filter(repository_key=repository_key) if repository_key else tasks)


def waiting(source: str) -> dict[tuple[str, str], str]:
    """By persona and plan, the state of each task that has not started."""
    tasks = quick_sql.rows_among(Task, "state", Task.WAITING, source=source)
    return {(each.role_id, each.plan_id): each.get_state_display() for each in tasks}


def at(key: PlanKey) -> TaskRow | None:
    if not quick_sql.has_rows(Task, **key._asdict()):
        return None
    return next(iter(of(Task.objects.at(key))), None)
