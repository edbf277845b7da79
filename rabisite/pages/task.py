"""A task's page. Its head is live, and the review below that stands still while it is read."""

import asyncio
from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_GET

from plans import topics
from plans.branches import reviewing
from plans.branches.shown import Shown
from plans.cache import details
from plans.lookup import asking
from plans.models import Branch, Merge, PlanKey, Task
from plans.pulls import showing
from plans.starting import rows
from plans.starting.rows import TaskRow
from plans.starting.views import key_in
from rabisite.access import callers
from rabisite.manager import key_of, wire
from rabisite.pages import session_controls, task_diffs, task_review
from rabisite.runtime import db, preferences, rendering
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import topics as host_topics


@require_GET
async def task(request: HttpRequest) -> HttpResponse:
    key = await db.read(key_in, request.GET)
    is_owner = callers.is_owner(request)
    if await db.read(_lacks_its_terms, key):
        await asyncio.shield(details.refresh(key))
    context = await db.read(_head, request, key, is_owner=is_owner)
    branch = context["branch"] if is_owner else None
    if rendering.is_fragment(request) and "file" in request.GET:
        drawn = await in_thread(task_diffs.one_file, branch, request.GET) if branch else None
        return await rendering.render(request, "pages/diff.html", context | {"drawn": drawn})
    if rendering.is_fragment(request):
        return await rendering.render(request, "pages/task/head.html", context)
    if branch and branch.task.state != Task.State.STARTING:
        try:
            context |= await task_review.context_for(branch, request.GET, context["here"])
        except ValidationError as error:
            context["trouble"] = error.messages[0]
        row = context["row"] = await db.read(rows.at, key)  # The review may have found a conflict, or new work.
        if shown := context.get("shown"):
            context |= {"tree": shown.tree, "is_outdated": _has_another_tree(row, shown.tree)}
            context["is_warned"] = _is_warned(row, context["refused"], shown)
    return await rendering.render(request, "pages/task/page.html", context)


def _lacks_its_terms(key: PlanKey) -> bool:
    """A task that waits shows its plan's whole text, and lists keep only the summary."""
    plan = details.find(key)
    return bool(plan and plan.is_outdated and Task.objects.at(key).filter(state__in=Task.WAITING).exists())


def _head(request: HttpRequest, key: PlanKey, *, is_owner: bool) -> dict[str, Any]:
    row = rows.at(key)
    session, branch = (row.session, row.branch) if row else (None, None)
    is_in_use = bool(branch and branch.has_worktree and reviewing.is_in_use(branch))
    watched = [topics.TASKS]
    if row:
        session_id = row.task.session_id
        watched += [topics.session(session_id), host_topics.message(session_id), topics.plan(*key[1:])]
    if is_in_use:
        watched.append(topics.ANY_SESSION)  # It may be another session that works there.
    controls = None
    if session and is_owner:
        controls = session_controls.of(session, timezone.now())
    stamp = _stamp(row, branch, is_in_use=is_in_use) if row and branch else ""
    tree = request.GET.get("tree", "")[:64]  # that the review below shows
    return {
        "row": row,
        "branch": branch,
        "session": session,
        "controls": controls,
        "pull_card": showing.card_for(branch, timezone.now()) if is_owner else None,
        "is_blocked": bool(session and asking.blocked_among(key.source, [session], timezone.now())),
        "is_in_use": is_in_use,
        "has_folder": bool(branch and branch.place.worktree.is_dir()),
        "here": preferences.of(request).link(request.path, roleId=key.role_id, planId=key.plan_id),
        "stamp": stamp,
        "is_outdated": is_owner and (request.GET.get("stamp", stamp) != stamp or _has_another_tree(row, tree)),
        "tree": tree,
        "watched": wire.dump(watched),
    }


def _has_another_tree(row: TaskRow | None, shown: str) -> bool:
    """Its checks are then not about the diff that is on screen."""
    result = row.checks.result if row else None
    return bool(shown and result and result.tree and result.tree != shown)


def _is_warned(row: TaskRow | None, refused: Merge | None, shown: Shown) -> bool:
    """The owner has pressed Merge on this very result since its checks failed, so the next press merges."""
    failure = row.checks.standing_failure if row else None
    if not (failure and failure.ended_at and refused):
        return False
    return refused.version == shown.version and refused.at >= failure.ended_at


def _stamp(row: TaskRow, branch: Branch, *, is_in_use: bool) -> str:
    """Changes with all that the site knows to affect the review. What the user does in git shows only at Merge."""
    turn = row.session.ended_seq if row.session else None
    decided = (branch.target, branch.choices, branch.amendments, branch.problem, str(row.landed_at))
    pull = (row.pull.state, row.pull.pushed) if row.pull else None
    return key_of(row.task.state, turn, is_in_use, branch.name, branch.action, branch.has_worktree, decided, pull)[:16]
