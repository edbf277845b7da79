"""The sample's tasks. They name no real agent, so none can start. The one to review has a repository of its own."""

import contextlib
import math
from datetime import datetime
from pathlib import Path
from typing import Any

from django.utils import translation

from plans import topics
from plans.models import Branch, Merge, Task
from plans.starting import checklists
from plans.starting.terms import Terms
from rabisite.builtin import present, store
from rabisite.builtin.models import SOURCE, Persona, Plan
from rabisite.builtin.sample import places, snapshots, sources, transcripts
from rabisite.builtin.sample.agent import KIND, Sample
from rabisite.machine import folders
from rabisite.machine.git import Git, GitError
from rabisite.runtime import live, paths
from rabisite.sessions import drivers
from rabisite.sessions.models import Session


def load(persona: Persona, workspace: str, now: datetime) -> None:
    for given in sources.read("tasks.toml", now)["tasks"]:
        task = Task(
            source=SOURCE,
            role_id=persona.role_id,
            plan_id=given["id"],
            language=translation.get_language() or "en",
            agent=Sample().name_of("Claude Code"),
            # Not the real repository: New task would offer that, and work done there would go with the sample.
            folder=workspace,
            repository_key=paths.workspace_identity(workspace),
            created_at=sources.time_of(given, now),
        )
        if Task.objects.at(task.key).exists():  # The user has made it their own.
            continue
        if "session" in given:
            _add_finished(task, persona, Session.objects.get(session_id=given["session"]), now)
        else:
            task.text, task.state = given["text"], Task.State.KEPT
            _add(task, persona, {})
        task.announce()


def remove(role_id: str, workspace: str) -> None:
    """A task that the user has given to a real agent stays, since its worktree may hold work."""
    real_agents = [each.key for each in drivers.offers()]
    own = Task.objects.filter(source=SOURCE, role_id=role_id, folder=workspace).exclude(agent__in=real_agents)
    for branch in Branch.objects.filter(task__in=own):
        folders.delete(branch.box)
    for merge in Merge.objects.filter(branch__task__in=own):
        folders.delete(merge.scratch)
    own.delete()
    live.publish_on_commit([topics.TASKS, topics.LISTING])


def _add(task: Task, persona: Persona, details: dict[str, Any]) -> None:
    outline = checklists.read(task.text)
    plan = persona.plans.filter(plan_id=task.plan_id).first()
    if plan is None:
        status = "done" if task.session_id else "pending"
        steps = [{"title": each.text, "status": status} for each in outline.steps]
        body = {"id": task.plan_id, "title": outline.title, "focus": outline.goal, "status": "execution"}
        plan = store.write(Plan(persona=persona), body | {"steps": steps} | details, task.created_at)
    terms = Terms.of(present.typed(plan))
    task.title, task.outline_key, task.agreed_key = outline.title, terms.outline_key, terms.key
    task.save()


def _add_finished(task: Task, persona: Persona, session: Session, now: datetime) -> None:
    task.text, task.session_id = transcripts.read(session)[0].text, session.session_id
    task.state, task.wants_worktree = Task.State.STARTED, True
    binding = {"agentType": KIND, "sessionId": session.session_id, "sessionTitle": session.stored_title}
    _add(task, persona, {"taskBinding": binding, "status": "completed"})
    worktree = places.worktree_of(session.session_id)
    with contextlib.suppress(GitError):  # Without git there is nothing to review.
        base = _make_worktree(worktree, session.branch, sources.read(f"changes/{session.session_id}.toml", now))
        place = {"name": session.branch, "checkout": str(places.checkout()), "worktree": str(worktree)}
        Branch.objects.create(task=task, base=base, target="main", state=Branch.State.OPEN, **place)


def _make_worktree(worktree: Path, branch: str, changes: dict[str, Any]) -> str:
    """With the work in it, not committed. Returns the commit that it began from."""
    places.checkout().mkdir(parents=True)
    git = Git(places.checkout(), is_isolated=True)
    git.run("init", "-q", "--template=", "--initial-branch=main")
    # Merge reads the user's own settings. It must not run their hooks here, or ask for their key.
    own = "[core]\nhooksPath = .git/hooks\n[commit]\ngpgSign = false\n[user]\nname = Sample\nemail = sample@localhost\n"
    with (git.folder / ".git/config").open("a", encoding="utf-8") as config:
        config.write(own)
    snapshots.commit(git, [snapshots.files_after(changes, 0)])
    git.run("reset", "-q", "--hard")
    git.run("worktree", "add", "-q", "-b", branch, str(worktree))
    for path, text in snapshots.files_after(changes, math.inf).items():
        (worktree / path).parent.mkdir(exist_ok=True)
        (worktree / path).write_bytes(text.encode())
    return git.commit_id()
