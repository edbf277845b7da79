"""The typed tools: a plan in five calls, with no paths, headers or Manager versions for a model to get right."""

import asyncio
import contextlib
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

import msgspec
from django.utils import timezone

from plans import config, topics, workspaces
from plans.cache import freshness
from plans.models import PlanKey, PlanSummary
from rabisite import manager
from rabisite.agent import inbox, schemas, tools
from rabisite.agent.requests import Invalid
from rabisite.host.models import Session
from rabisite.manager import Api, Author, Fresh, ManagerError, Request, decisions, key_of, wire
from rabisite.runtime import address, db, live

Json = dict[str, Any]

_FEEDBACK_SHOWN = 10
_STEP_ALIASES = {"completed": "done", "complete": "done", "in progress": "in_progress", "started": "in_progress"}
_AFTER = {
    "approved": "Go on with the step.",
    "changes_requested": "Do not carry the step out. Change course as the user says, and call ask_approval again.",
    "rejected": "Do not carry the step out. Tell the user, or call ask_approval with another approach.",
    "answered": "The user's answer holds no verdict. Go on only if its words clearly allow that.",
    "pending": "There is no decision yet. Call wait_for_decision again, or end your turn. Do not carry the step out.",
}


@dataclass(frozen=True)
class Work:
    session: Session
    api: Api
    call_id: str

    async def read_plan(self, asked: schemas.OfPlan) -> Json:
        if not await db.read(inbox.plans_of, self.session.session_id):
            return {"plan": None, "session_id": self.session.session_id, "next": "Make one with create_plan."}
        row, fresh, feedback = await self._open(asked, to_write=False)
        await inbox.mark_read(self.session.session_id, row, feedback)
        said = [{"from": each.author, "text": each.text} for each in reversed(feedback[:_FEEDBACK_SHOWN])]
        return self._described(row.role_id, fresh.plan, feedback) | {"feedback": said}

    async def create_plan(self, asked: schemas.NewPlan) -> Json:
        title, its = " ".join(asked.title.split()), self.session
        if not (title and asked.goal.strip() and all(map(str.strip, asked.steps))):
            raise Invalid("The title, the goal and each step need some text.")
        for row in await db.read(inbox.plans_of, its.session_id):
            if row.is_current and row.title == title:
                raise Invalid(f"This session already has that plan, as {row.plan_id}. Use read_plan and update_step.")
        role_id = asked.persona.strip() or await self._persona()
        author = await self._author(role_id)
        body = author.plan(title, asked.goal, asked.steps) | {"id": f"plan-{key_of(its.session_id, self.call_id)[:12]}"}
        body["taskBinding"] = author.binding(its.host.agent_type, its.session_id, its.cwd)
        return self._described(role_id, await self._write("POST", role_id, body), [])

    async def update_step(self, asked: schemas.StepChange) -> Json:
        status = _STEP_ALIASES.get(word := asked.status.strip().lower(), word)
        if status not in ("done", "in_progress"):
            raise Invalid("status must be done or in_progress.")
        row, fresh, feedback = await self._open(asked)
        step, held = _step(fresh.plan, asked.step), _asking(fresh.plan)
        if held and (decision := _decision(held, feedback)[0]) != "approved":
            raise Invalid(f"The plan stands at {held.title!r}, which is not approved ({decision}). {_AFTER[decision]}")
        author, approved = await self._author(row.role_id), held.id if held else ""
        body = author.progress(fresh, step.id, is_done=status == "done", note=asked.note, approved=approved)
        return self._described(row.role_id, await self._write("PATCH", row.role_id, body, fresh), feedback)

    async def ask_approval(self, asked: schemas.Approval) -> Json:
        row, fresh, feedback = await self._open(asked)
        step = fresh.plan.step(fresh.plan.current_step_id)
        if step is None or step.done or not asked.request.strip():
            raise Invalid("An approval needs a request, and a step that is in progress.")
        files = [{"path": each, "action": "modify", "change": "As the request says."} for each in asked.files]
        commands = [{"command": each, "purpose": "As the request says."} for each in asked.commands]
        request = {"request": asked.request, "reason": asked.reason, "files": files, "commands": commands}
        body = (await self._author(row.role_id)).request(fresh, step.id, request, self.call_id)
        described = self._described(row.role_id, await self._write("PATCH", row.role_id, body, fresh), feedback)
        return described | {"next": "Give the user the url, and call wait_for_decision."}

    async def wait_for_decision(self, asked: schemas.Wait) -> Json:
        row = await self._find(asked, to_write=True)
        deadline = time.monotonic() + min(max(0, asked.seconds), schemas.LONGEST_WAIT)
        with live.Subscription(topics.plan(*row.key[1:]), topics.detail(*row.key[1:])) as changes:
            while True:
                fresh, feedback = await _read(await manager.open_api(row.source), row.key)
                step = fresh.plan.step(fresh.plan.current_step_id)
                if not (step and step.approval_request):
                    raise Invalid("The current step asks for no approval. Call ask_approval first.")
                decision, note = _decision(step, feedback)
                if decision != "pending" or time.monotonic() >= deadline:
                    break
                await changes.take(min(deadline - time.monotonic(), config.seconds(config.POLL_INTERVAL)))
        answer = decisions.answer_to(step, feedback)
        await inbox.mark_read(self.session.session_id, row, [answer] if answer else [])
        return {"decision": decision, "note": note, "next": _AFTER[decision]}

    async def _find(self, asked: schemas.OfPlan, *, to_write: bool) -> PlanSummary:
        rows = await db.read(inbox.plans_of, self.session.session_id)
        found = [row for row in rows if asked.plan_id.strip() in ("", row.plan_id)]
        if not found:
            known = ", ".join(row.plan_id for row in rows)
            raise Invalid(
                f"This session's plans are {known}." if rows else "This session has no plan. Call create_plan."
            )
        if to_write and len(current := [row.plan_id for row in found if row.is_current]) > 1:
            raise Invalid(f"This session has several current plans. Give plan_id: {', '.join(current)}.")
        return found[0]

    async def _open(
        self, asked: schemas.OfPlan, *, to_write: bool = True
    ) -> tuple[PlanSummary, Fresh, list[wire.Feedback]]:
        row = await self._find(asked, to_write=to_write)
        return row, *await _read(self.api, row.key)

    async def _persona(self) -> str:
        """The session's own, else the one that works in its folder, else the only one."""
        bound = [
            each.role_id for each in await self.api.session_bindings() if each.session_id == self.session.session_id
        ]
        state = await db.read(freshness.read)
        routed = workspaces.matching(state, self.session.cwd)
        for candidates in (bound, routed.role_ids if routed else [], list(state.personas)):
            if len(candidates) == 1:
                return candidates[0]
        raise Invalid(
            f"Give persona, which is to own the plan. The Manager has: {', '.join(state.personas) or 'none'}."
        )

    async def _author(self, role_id: str) -> Author:
        keys = {}
        with contextlib.suppress(manager.NotFound):  # The built-in Manager makes a persona with its first plan.
            keys = {each.role: each.key for each in await self.api.statuses(role_id)}
        now = timezone.now().isoformat(timespec="milliseconds").replace("+00:00", "Z")
        return Author(self.api.connection.features, keys, now)

    async def _write(self, method: str, role_id: str, body: Json, fresh: Fresh | None = None) -> wire.Plan:
        """As the session's own request, so that the built-in Manager's gate holds for it."""
        path = f"/api/roles/{quote(role_id, safe='')}/plans" + (f"/{quote(fresh.plan.id, safe='')}" if fresh else "")
        headers = {"content-type": "application/json", "idempotency-key": key_of(self.call_id, body)}
        headers |= {"if-match": fresh.etag} if fresh and fresh.etag else {}
        request = Request(method, path, True, headers, msgspec.json.encode(body), self.session.session_id)
        outcome = (await tools.relay(request))[0].outcome
        if outcome.state == "uncertain":
            raise Invalid(f"{outcome.problem} It may have taken effect: call read_plan before anything else.")
        plan = manager.salvage(outcome.reply.fields.get("data"), wire.Plan) if outcome.reply else None
        if outcome.problem or plan is None:
            raise Invalid(str(outcome.problem or manager.Problem(manager.Cause.BAD_SHAPE)))
        return plan

    def _described(self, role_id: str, plan: wire.Plan, feedback: list[wire.Feedback]) -> Json:
        steps = []
        for number, step in enumerate(plan.steps, 1):
            state = "done" if step.done else "in_progress" if step.id == plan.current_step_id else "to_do"
            more = {"note": step.detail, "approval": step.approval_request and _decision(step, feedback)[0]}
            steps.append({"step": number, "title": step.title, "status": state} | {k: v for k, v in more.items() if v})
        query = urlencode({"sessionId": self.session.session_id, "roleId": role_id, "planId": plan.id})
        named = {"plan_id": plan.id, "title": plan.name, "goal": plan.focus, "status": plan.presentation.name}
        return named | {"steps": steps, "url": f"{address.public() or address.own()}/panel/?{query}"}


async def run(session: Session, name: str, call_id: str, arguments: Any) -> tools.Answer:
    try:
        given = {key: value for key, value in dict(arguments or {}).items() if value is not None}
        asked = msgspec.convert(given, schemas.TYPED[name][0], strict=False)
        work = Work(session, await manager.open_api(to_write=True), call_id)
        return tools.Answer(wire.dump(await getattr(work, name)(asked)))
    except (Invalid, msgspec.ValidationError) as mistake:
        return tools.Answer(mistake=str(mistake))
    except ManagerError as error:
        return tools.Answer(mistake=f"{error.problem} Nothing was changed.")


async def _read(api: Api, key: PlanKey) -> tuple[Fresh, list[wire.Feedback]]:
    return await asyncio.gather(api.plan(key.role_id, key.plan_id), api.feedback(key.role_id, key.plan_id))


def _step(plan: wire.Plan, named: int | str) -> wire.Step:
    word = str(named).strip().casefold()
    for number, step in enumerate(plan.steps, 1):
        if word in (str(number), step.id.casefold(), step.title.casefold()):
            return step
    raise Invalid(f"step must be a number from 1 to {len(plan.steps)}.")


def _asking(plan: wire.Plan) -> wire.Step | None:
    """The current step, while it has a request that the plan does not record as settled."""
    step = plan.step(plan.current_step_id)
    request = step.approval_request if step and not step.done else None
    return step if request and request.response_status not in ("approved", "cancelled") else None


def _decision(step: wire.Step, feedback: list[wire.Feedback]) -> tuple[str, str]:
    if answer := decisions.answer_to(step, feedback):
        verdict, note = decisions.split(answer)
        return verdict or "answered", note
    recorded = step.approval_request.response_status if step.approval_request else ""
    return recorded if recorded in _AFTER else "pending", ""
