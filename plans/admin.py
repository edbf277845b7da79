from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from plans import models
from plans.advance import admin as _advancement  # noqa: F401 - It registers its own.
from plans.cache import store
from rabisite.manager import Problem
from rabisite.runtime.admin import ReadOnlyAdmin, read_only


class ProblemAdmin(ReadOnlyAdmin):
    exclude = ["problem"]
    readonly_fields = ["last_problem"]

    @admin.display(description=_("problem"))
    def last_problem(self, row: Any) -> str:
        return str(Problem.load(row.problem) or "")


@admin.register(models.Link)
class LinkAdmin(ProblemAdmin):
    list_display = ["target", "source", "live", "activity", "opened_at", "last_problem"]
    actions = ["empty_cache"]

    @admin.action(description=_("Empty the cache and read everything again"), permissions=["empty"])
    def empty_cache(self, request: HttpRequest, links: QuerySet[models.Link]) -> None:
        for link in links:
            store.empty(link.source)
        self.message_user(request, _("The cache was emptied."))

    def has_empty_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("plans.delete_plansummary")


@admin.register(models.Persona)
class CachedPersonaAdmin(ProblemAdmin):
    list_display = ["role_id", "name", "route_id", "verified_at", "unreadable", "last_problem", "source"]
    list_filter = ["source"]


@admin.register(models.PlanDetail)
class PlanDetailAdmin(ProblemAdmin):
    list_display = ["plan", "read_at", "last_problem"]
    search_fields = ["plan__title", "plan__plan_id"]


@admin.register(models.Submission)
class SubmissionAdmin(ProblemAdmin):
    list_display = ["started_at", "plan_id", "text", "state", "last_problem"]
    list_filter = ["state", "source", "role_id"]
    search_fields = ["text", "plan_id", "feedback_id"]
    ordering = ["-started_at"]


@admin.register(models.SentFile)
class SentFileAdmin(ReadOnlyAdmin):
    list_display = ["submission", "position"]
    search_fields = ["submission__feedback_id"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[models.SentFile]:
        return models.SentFile.objects.select_related("submission").defer("content")


read_only(
    models.SessionBinding,
    list_display=["session_id", "role_id", "workspace", "source"],
    list_filter=["source", "role_id"],
    search_fields=["session_id", "workspace"],
)
read_only(
    models.PlanSummary,
    list_display=["title", "status", "role_id", "is_current", "updated_at"],
    list_filter=["source", "role_id", "status", "is_current"],
    search_fields=["title", "plan_id"],
    ordering=["-updated_at"],
)
read_only(
    models.Listing,
    list_display=["plan", "status", "step_title", "due_at", "need"],
    list_filter=["need", "in_current"],
    search_fields=["plan__title"],
)
read_only(models.Snooze, list_display=["key", "until", "source"])
read_only(
    models.PlanBinding,
    list_display=["session_id", "plan", "is_task", "workspace"],
    search_fields=["session_id", "plan__title"],
)
read_only(
    models.PlanRequest,
    list_display=["changed_at", "__str__", "kind", "plan_id", "state", "verdict"],
    list_filter=["state", "kind"],
    search_fields=["content", "plan_id"],
    ordering=["-pk"],
)
read_only(
    models.ArchiveItem,
    list_display=["created_at", "__str__", "kind", "plan_id", "step_id", "state", "obstacle"],
    list_filter=["state", "kind", "obstacle"],
    search_fields=["name", "resources", "plan_id", "session_id"],
    ordering=["-pk"],
)
read_only(
    models.ArchiveSession,
    list_display=["session_id", "role_id", "plan_id", "step_id"],
    search_fields=["session_id", "plan_id"],
)
read_only(models.Alert, list_display=["tried_at", "kind", "sent_at", "attempts", "problem"])
read_only(models.AlertReceiver)
read_only(models.TimeAway, list_display=["person", "back_at"])
read_only(models.FormerBinding, list_display=["session_id", "source", "saved_at"], search_fields=["session_id"])
read_only(models.PlanEdit, list_display=["at", "plan_id", "who"], search_fields=["plan_id", "who"])
read_only(
    models.Task,
    list_display=["created_at", "title", "agent", "folder", "state"],
    list_filter=["state"],
    search_fields=["title", "plan_id", "session_id"],
)
read_only(
    models.Branch,
    list_display=["name", "target", "state", "worktree"],
    list_filter=["state"],
    search_fields=["name", "task__title"],
)
read_only(models.Inclusion, list_display=["branch", "source", "commit"], search_fields=["branch__name", "source__name"])
read_only(
    models.Merge,
    list_display=["at", "branch", "target", "state", "commit"],
    list_filter=["state"],
    search_fields=["branch__name", "commit"],
)
read_only(models.Repository, list_display=["folder"], search_fields=["folder"], allows=["delete"])
read_only(models.TaskResult, list_display=["task", "added", "removed"], search_fields=["task__title"])
read_only(models.CommandRun, list_display=["started_at", "task", "kind", "state"], search_fields=["task__title"])
read_only(models.Repeat, list_display=["title", "line", "zone", "next_at", "folder"], search_fields=["title"])
read_only(models.LastChoices, list_display=["repository_key", "agent", "model", "effort", "mode"], allows=["delete"])
read_only(models.PullRequest, list_display=["branch", "repository", "number", "state"], search_fields=["branch__name"])
# After one is deleted, the next task there asks again.
read_only(models.TrustedRepository, list_display=["repository_key", "agent"], allows=["delete"])
