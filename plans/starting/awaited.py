"""A plan that a task waits for, and where its work lies."""

from dataclasses import dataclass
from pathlib import Path

from plans.cache import details
from plans.models import Branch, Merge, PlanKey, PlanSummary, Task
from rabisite.machine import repositories
from rabisite.runtime import paths
from rabisite.sessions import catalogue
from rabisite.sessions.models import Session


@dataclass(frozen=True)
class AwaitedPlan:
    key: PlanKey
    row: PlanSummary | None
    task: Task | None
    session: Session | None
    branch: Branch | None
    landing: Merge | None  # its branch's last

    @classmethod
    def at(cls, key: PlanKey) -> "AwaitedPlan":
        row, task = details.find(key), Task.objects.at(key).first()
        binding = row.summary.task_binding if row else None
        session = catalogue.find(binding.session_id) if binding else None
        branch = Branch.of(task)
        return cls(key, row, task, session, branch, branch.last_landing() if branch else None)

    @property
    def name(self) -> str:
        if self.row:
            return self.row.summary.name
        return self.task.title if self.task else self.key.plan_id

    @property
    def is_working(self) -> bool:
        return bool(self.session and (self.session.is_in_turn or self.session.will_go_on))

    @property
    def is_merged_on_github(self) -> bool:
        """The user's own branch then lacks its work until they pull."""
        return bool(self.landing and self.landing.pull_url)

    def folder_in(self, repository_key: str) -> Path | None:
        """The checkout that has its work, if that is of this repository and has not been removed."""
        folder = self.session.cwd if self.session else ""
        if self.branch:
            folder = self.branch.worktree
        is_same = paths.workspace_identity(repositories.of(folder).repository) == repository_key
        return repositories.top_of(folder) if is_same else None
