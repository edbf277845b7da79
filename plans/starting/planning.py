"""A task's plan: writing it, giving it to the agent in words, and finishing it."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from plans.cache import directory
from plans.models import Branch, Task
from plans.starting import checklists
from plans.starting.terms import Terms
from plans.writing import service
from rabisite import manager
from rabisite.manager import Api, key_of, wire
from rabisite.runtime import db
from rabisite.sessions import titles


async def write(api: Api, task: Task) -> None:
    if task.has_plan:
        return
    terms = await create(api, task)
    await db.write(task.change, outline_key=terms.outline_key, agreed_key=terms.key)
    await directory.refresh()  # Its persona may be new.


async def create(api: Api, task: Task) -> Terms:
    """It has a fixed id, so creating it again after a lost answer makes no second plan."""
    outline = checklists.read(task.text)
    author = await service.author_for(api, task.role_id)
    body = author.plan(outline.title, outline.goal, [titles.shortened(each.text) for each in outline.steps])
    for step, item in zip(body["steps"], outline.steps, strict=True):
        if step["title"] != item.text:
            step["detail"] = "\n\n".join(filter(None, [item.text, step.get("detail")]))
        if item.is_done:
            step["completedAt"] = author.now
    first_open = next(step["id"] for step in body["steps"] if "completedAt" not in step)
    body |= author.standing_at(body["steps"], first_open) | {"id": task.plan_id}
    written = await service.create(api, task.role_id, body, key_of(task.plan_id, body))
    try:
        plan = written.plan or (await api.plan(task.role_id, task.plan_id)).plan
    except manager.ManagerError as error:
        raise unwritten(written.outcome.problem or error.problem) from None
    return Terms.of(plan)


async def finish(task: Task) -> bool:
    """Once its work is merged. No step is ticked for the agent. Returns whether nothing more can be done."""
    api = await manager.open_api(task.source, to_write=True)
    try:
        fresh = await api.plan(task.role_id, task.plan_id)
    except manager.NotFound:
        return True
    if fresh.plan.has_ended:
        return True
    author = await service.author_for(api, task.role_id)
    # A plan cannot be completed past a step that is not approved, so that one is closed.
    for body in (author.completion(fresh), {"status": author.status("closed")}):
        outcome = (await service.update(api, task.role_id, fresh, body)).outcome
        if outcome.state != "refused" or (outcome.problem and outcome.problem.cause == manager.Cause.CONFLICT):
            return outcome.state == "done"
    return True


def unwritten(problem: manager.Problem | None) -> ValidationError:
    return ValidationError(_("The plan could not be written: %(problem)s") % {"problem": problem})


def prompt_for(task: Task, plan: wire.Plan, branch: Branch | None, unmerged: list[str]) -> str:
    """The user's own text comes first and whole, unless they have edited the plan since."""
    terms = Terms.of(plan)
    parts = [task.text if task.outline_key == terms.outline_key else terms.text]
    about = _(
        "This task is the plan %(id)s in rabisite, with %(steps)s steps. Mark each step as done when you have "
        "finished it, with update_step or your other plan tools. Other work may be waiting for the last."
    )
    parts.append(about % {"id": plan.id, "steps": len(plan.steps)})
    if branch:
        parts.append(_("You work in a git worktree of your own, on the branch %(branch)s.") % {"branch": branch.name})
    if unmerged:
        conflicts = _("First merge these commits of the work that this task builds on. They conflict: %(commits)s")
        parts.append(conflicts % {"commits": " ".join(unmerged)})
    return "\n\n".join(parts)
