"""The typed tools: a plan in five calls, with no paths, headers or Manager versions for a model to get right."""

import contextlib
from dataclasses import dataclass, field
from urllib.parse import urlencode

import msgspec

from plans.cache import freshness
from plans.feedback import delivery, requests
from plans.lookup import sessions, workspaces
from plans.models import PlanKey, PlanSummary
from plans.writing import service
from rabisite import manager
from rabisite.manager import Api, FetchedPlan, ManagerError, key_of, wire
from rabisite.runtime import address, db
from rabisite.runtime.strings import Json
from rabisite.sessions import events, inbox, writer
from rabisite.sessions.inbox import Inbox
from rabisite.sessions.models import Session
from rabisite.tools import bound, numbering, schemas, tool_messages, tools, waiting
from rabisite.tools.requests import InvalidArguments, with_lists
from rabisite.tools.tool_messages import RESULT_BYTES, News, OpenPlan, size_of

_TRIES = 5
_STEP_ALIASES = {"completed": "done", "complete": "done", "in progress": "in_progress", "started": "in_progress"}
_BYTES_OF_A_DECISION = 500  # beside its message


class OutdatedPlan(InvalidArguments):
    """The plan or its thread changed between the read and the write."""


@dataclass
class PlanTools:
    session: Session
    api: Api
    call: tools.Invocation
    news: News = field(default_factory=News)  # what the result has taken out of the session's inbox

    async def read_plan(self, asked: schemas.OfPlan) -> Json:
        if not await db.read(bound.plans_of, self.session.session_id):
            empty = {"plan": None, "session_id": self.session.session_id, "next": await self._instead_of_a_plan()}
            return await self._with_news(empty, None, at_least_one=True)
        row, fresh, feedback = await self._open(asked, to_write=False)
        opened = OpenPlan(row.key, fresh.plan, feedback)
        described = await self._described(row.role_id, fresh.plan, feedback)
        result = await self._with_news(described, opened, at_least_one=True)
        earlier = await db.read(tool_messages.history, opened, self.news, RESULT_BYTES - size_of(result))
        new = result.pop("feedback", [])
        return {"feedback": [*earlier, *new]} | result

    async def create_plan(self, asked: schemas.NewPlan) -> Json:
        title, session = " ".join(asked.title.split()), self.session
        if not (title and asked.goal.strip() and all(map(str.strip, asked.steps))):
            raise InvalidArguments("The title, the goal and each step need some text.")
        for row in await db.read(bound.plans_of, session.session_id):
            if row.is_current and row.title == title:
                raise InvalidArguments(
                    f"This session already has that plan, as {row.plan_id}. Use read_plan and update_step."
                )
        role_id = asked.persona.strip() or await self._persona()
        author = await service.author_for(self.api, role_id)
        body = author.plan(title, asked.goal, asked.steps) | {
            "id": f"plan-{key_of(session.session_id, self.call.call_id)[:12]}"
        }
        body["taskBinding"] = author.binding(session.host.kind, session.session_id, session.cwd)
        plan = _plan_of(await service.create(self.api, role_id, body, key_of(self.call.call_id, body)))
        return await self._with_news(await self._described(role_id, plan, []), None)

    async def update_step(self, asked: schemas.StepChange) -> Json:
        status = _STEP_ALIASES.get(word := asked.status.strip().lower(), word)
        if status not in ("done", "in_progress"):
            raise InvalidArguments("status must be done or in_progress.")
        row, fresh, feedback = await self._open(asked)
        plan = fresh.plan
        _refuse_if_set_aside(plan)
        step = await db.write(numbering.step_named, self.session, row.role_id, plan, asked.step)
        approved = _approval_on_the_way(plan, step, feedback, is_done=status == "done")
        # A note never replaces a detail, which may be the user's, nor adds one to a text that was approved.
        is_detail = not (step.detail or step.approval_request)
        author = await service.author_for(self.api, row.role_id)
        detail = asked.note if is_detail else ""
        body = author.progress(fresh, step.id, is_done=status == "done", note=detail, approved=approved)
        plan = await self._update(row.role_id, fresh, body)
        described = await self._described(row.role_id, plan, feedback)
        if not is_detail and asked.note.strip() not in ("", step.detail):
            described["note"] = await self._report(row.key, step, asked.note)
        return await self._with_news(described, OpenPlan(row.key, plan, feedback))

    async def ask_approval(self, asked: schemas.Approval) -> Json:
        row, fresh, feedback = await self._open(asked)
        _refuse_if_set_aside(fresh.plan)
        step = fresh.plan.step(fresh.plan.current_step_id)
        if step is None or step.done or not asked.request.strip():
            raise InvalidArguments("An approval needs a request, and a step that is in progress.")
        files = [{"path": each} for each in asked.files]
        commands = [{"command": each} for each in asked.commands]
        request = {"request": asked.request, "reason": asked.reason, "files": files, "commands": commands}
        body = (await service.author_for(self.api, row.role_id)).request(fresh, step.id, request, self.call.call_id)
        plan = await self._update(row.role_id, fresh, body)
        described = await self._described(row.role_id, plan, feedback)
        described["next"] = "Give the user the url, and call wait_for_decision."
        return await self._with_news(described, OpenPlan(row.key, plan, feedback))

    async def wait_for_decision(self, asked: schemas.Wait) -> Json:
        row, session_id = await self._find(asked, to_write=True), self.session.session_id

        async def read() -> OpenPlan:
            fresh, feedback = await _read(await manager.open_api(row.source), row.key)
            return OpenPlan(row.key, fresh.plan, feedback)

        seconds = min(max(0, asked.seconds), schemas.LONGEST_WAIT)
        opened, step_id, found = await waiting.until_news(session_id, row.key, read, seconds)
        await self._take(found, opened, RESULT_BYTES - _BYTES_OF_A_DECISION, at_least_one=True)
        result = await db.read(waiting.result_of, session_id, opened, step_id, self.news)
        if "covers" in result and (step := opened.plan.step(step_id)):
            await db.write(numbering.remember_step, self.session, row.role_id, opened.plan, step)
        return result | self.news.receipts

    async def _with_news(self, result: Json, opened: OpenPlan | None, *, at_least_one: bool = False) -> Json:
        """The result, behind what the user has written meanwhile."""
        found = await tool_messages.look(self.session.session_id, self.api.connection.source, opened)
        await self._take(found, opened, RESULT_BYTES - size_of(result), at_least_one=at_least_one)
        if self.news.more:  # A verdict must not get ahead of the words that came before it.
            for step in result.get("steps", ()):
                step.pop("approval", None)
            result["next"] = self.news.more
        return waiting.written("feedback", self.news.entries) | self.news.receipts | result

    async def _take(self, found: Inbox, opened: OpenPlan | None, room: int, *, at_least_one: bool) -> None:
        self.news = await tool_messages.take(self.session.session_id, found, opened, room, at_least_one=at_least_one)

    async def _report(self, key: PlanKey, step: wire.Step, note: str) -> str:
        """Returns what became of the note."""
        body = {"kind": "approval_response", "author": "agent", "source": "agent", "stepId": step.id, "text": note}
        body["feedbackId"] = f"note-{key_of(self.call.call_id)}"
        try:
            fresh = await self.api.plan(key.role_id, key.plan_id)
            problem = (await service.add_feedback(self.api, key.role_id, fresh, body, body["feedbackId"])).problem
        except ManagerError as error:
            problem = error.problem
        if problem:
            return f"The step was updated, but its note may be lost: {problem}"
        return "It is in the feedback."

    async def _find(self, asked: schemas.OfPlan, *, to_write: bool) -> PlanSummary:
        rows = await db.read(bound.plans_of, self.session.session_id)
        found = [row for row in rows if asked.plan_id.strip() in ("", row.plan_id)]
        if not rows:
            raise InvalidArguments(await self._instead_of_a_plan())
        if not found:
            raise InvalidArguments(f"This session's plans are {', '.join(row.plan_id for row in rows)}.")
        if to_write and len(current := [row.plan_id for row in found if row.is_current]) > 1:
            raise InvalidArguments(f"This session has several current plans. Give plan_id: {', '.join(current)}.")
        return found[0]

    async def _instead_of_a_plan(self) -> str:
        if await db.read(sessions.branches_with_plans, self.api.connection.source, self.session.session_id):
            return "This session has no plan. A branch of it has one, and does that work. Make none unless asked to."
        return "This session has no plan. Call create_plan to make one."

    async def _open(
        self, asked: schemas.OfPlan, *, to_write: bool = True
    ) -> tuple[PlanSummary, FetchedPlan, list[wire.Feedback]]:
        row = await self._find(asked, to_write=to_write)
        return row, *await _read(self.api, row.key)

    async def _persona(self) -> str:
        """The session's own, else the one that works in its folder, else the only one."""
        own = [each.role_id for each in await self.api.session_bindings() if each.session_id == self.session.session_id]
        state = await db.read(freshness.read)
        routed = workspaces.matching(state, self.session.cwd) or workspaces.matching(state, self.session.repository)
        for candidates in (own, routed.role_ids if routed else [], list(state.personas)):
            if len(candidates) == 1:
                return candidates[0]
        raise InvalidArguments(
            f"Give persona, which is to own the plan. The Manager has: {', '.join(state.personas) or 'none'}."
        )

    async def _update(self, role_id: str, fresh: FetchedPlan, changes: Json) -> wire.Plan:
        return _plan_of(await service.update(self.api, role_id, fresh, changes))

    async def _described(self, role_id: str, plan: wire.Plan, feedback: list[wire.Feedback]) -> Json:
        await db.write(numbering.remember, self.session, role_id, plan)
        steps = []
        for number, step in enumerate(plan.steps, 1):
            state = "to_do"
            if step.done:
                state = "done"
            elif step.id == plan.current_step_id:
                state = "in_progress"
            approval = requests.approval_at(plan, step, feedback)
            more = {"note": step.detail, "approval": approval and waiting.decision_of(approval)}
            steps.append({"step": number, "title": step.title, "status": state} | {k: v for k, v in more.items() if v})
        query = urlencode({"sessionId": self.session.session_id, "roleId": role_id, "planId": plan.id})
        named = {"plan_id": plan.id, "title": plan.name, "goal": plan.focus, "status": plan.presentation.name}
        return named | {"steps": steps, "url": f"{address.public() or address.own()}/panel/?{query}"}


async def run(session: Session, call: tools.Invocation) -> tools.ToolResult:
    try:
        given = {key: value for key, value in dict(call.arguments or {}).items() if value is not None}
        kind = schemas.TYPED[call.name][0]
        asked = msgspec.convert(with_lists(given, "steps", "files", "commands"), kind, strict=False)
        await db.write(writer.apply, session, events.Spoke())
        api = await manager.open_api(to_write=True)
        work = PlanTools(session, api.for_agent(session.session_id), call)
        return tools.ToolResult(wire.dump(await _tried(work, asked)), images=work.news.pictures.shown)
    except (InvalidArguments, msgspec.ValidationError) as mistake:
        return tools.ToolResult(mistake=await db.read(_with_hint, str(mistake), session))
    except ManagerError as error:
        return tools.ToolResult(mistake=f"{error.problem} Nothing was changed.")


async def _tried(work: PlanTools, asked: object) -> object:
    tool = getattr(work, work.call.name)
    for _ in range(_TRIES - 1):
        with contextlib.suppress(OutdatedPlan):  # Nothing was written, and the next try judges the plan afresh.
            return await tool(asked)
    return await tool(asked)


def _with_hint(mistake: str, session: Session) -> str:
    """The reason for a refusal is often in a message that the model does not have yet."""
    if inbox.for_a_tool(session.session_id, freshness.read().source).ready:
        return f"{mistake} The user has written to you: call read_plan first."
    return mistake


def _plan_of(written: service.WriteResult) -> wire.Plan:
    outcome = written.outcome
    if outcome.state == "uncertain":
        raise InvalidArguments(f"{outcome.problem} It may have taken effect: call read_plan before anything else.")
    if outcome.reply and outcome.reply.status == 412:
        raise OutdatedPlan(str(outcome.problem))
    if written.plan is None:
        raise InvalidArguments(str(outcome.problem or manager.Problem(manager.Cause.BAD_SHAPE)))
    return written.plan


async def _read(api: Api, key: PlanKey) -> tuple[FetchedPlan, list[wire.Feedback]]:
    """The thread is read last, so that it holds the words of any verdict that the plan shows."""
    fresh = await api.plan(key.role_id, key.plan_id)
    feedback = await api.feedback(key.role_id, key.plan_id)
    if feedback:
        feedback = await db.read(delivery.with_deliveries, key, feedback)
    return fresh, feedback


def _refuse_if_set_aside(plan: wire.Plan) -> None:
    presentation = plan.presentation
    if plan.is_set_aside:
        status = "archived" if "archived" in presentation.views else presentation.name
        raise InvalidArguments(
            f"The plan is set aside ({status}), so nothing was changed. Ask the user before you go on."
        )


def _approval_on_the_way(plan: wire.Plan, target: wire.Step, feedback: list[wire.Feedback], *, is_done: bool) -> str:
    """Refuse to leave, pass or finish a step that lacks its approval. Returns the current step's id, if it has one."""
    passed = list(plan.steps[: plan.steps.index(target)])
    if is_done:
        passed.append(target)
    approved = ""
    for step in plan.steps:
        if step.done:
            continue
        is_current = step.id == plan.current_step_id
        approval = requests.approval_at(plan, step, feedback)
        if approval and (is_current or step in passed) and not approval.lets_agent_go_on:
            decision = waiting.decision_of(approval)
            advice = "Go to that step first, and wait for the decision."
            if is_current:
                advice = waiting.AFTER[decision]
            raise InvalidArguments(f"The plan must pass {step.title!r}, which is not approved ({decision}). {advice}")
        if approval and is_current and step.approval_request:
            approved = step.id
    return approved
