"""Format 2 kept a branch in seven columns of its task."""

from pathlib import Path
from typing import Any

from django.db import migrations


def move_branches(apps: Any, schema_editor: Any) -> None:
    tasks, branches, merges, inclusions = (
        apps.get_model("plans", name).objects.using(schema_editor.connection.alias)
        for name in ("Task", "Branch", "Merge", "Inclusion")
    )
    made = {}
    for task in tasks.exclude(branch_name=""):
        branch = branches.create(
            task=task,
            name=task.branch_name,
            checkout=top_of(task.folder),
            worktree=task.worktree,
            has_worktree=bool(task.worktree),
            target=task.target,
            state=state_of(task),
            conflicts_seen_at=task.merged_at if task.conflicts else None,
        )
        made[task.source, task.role_id, task.plan_id] = branch
        if task.merged_commit:
            commits = {"commit": task.merged_commit, "work_commit": task.merged_commit}
            at = task.merged_at or task.created_at
            merges.create(branch=branch, state="landed", at=at, is_squash=False, target=task.target, **commits)
    for branch in made.values():
        for source in sources_of(branch, made):
            inclusions.create(branch=branch, source=source)


def top_of(folder: str) -> str:
    checkouts = (each for each in [Path(folder), *Path(folder).parents] if (each / ".git").exists())
    return str(next(checkouts, folder))


def state_of(task: Any) -> str:
    if task.is_discarded:
        return "discarded"
    if task.merged_commit:
        return "merged"
    return "open" if task.worktree else "empty"


def sources_of(branch: Any, made: dict[tuple[str, str, str], Any]) -> list[Any]:
    """Those that it waited for, and those that they waited for."""
    found = [branch]
    for each in found:
        for role_id, plan_id in each.task.after:
            source = made.get((each.task.source, role_id, plan_id))
            if source and source not in found and source.task.repository_key == branch.task.repository_key:
                found.append(source)
    return found[1:]


class Migration(migrations.Migration):
    dependencies = [("plans", "0018_branches")]
    operations = [migrations.RunPython(move_branches)]
