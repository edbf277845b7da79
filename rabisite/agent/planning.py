"""The typed tools: a plan in five calls, with no paths, headers or Manager versions for a model to get right."""

import asyncio
import contextlib
import time
from collections.abc import Container
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import msgspec
from django.utils import timezone

from plans import config, topics
from plans.cache import freshness
from plans.feedback import requests
from plans.lookup import workspaces
from plans.models import PlanKey, PlanSummary
from plans.writing import service
from rabisite import manager
from rabisite.agent import inbox, numbering, schemas, tools
from rabisite.agent.requests import InvalidArguments, with_lists
from rabisite.host import models as host
from rabisite.host.hooks import reports
from rabisite.host.models import Message, Session
from rabisite.manager import Api, FetchedPlan, ManagerError, decisions, key_of, wire
from rabisite.runtime import address, db, live

Json = dict[str, Any]

_FEEDBACK_SHOWN = 10
_RESULT_BYTES = 9000  # Codex cuts the middle out of a longer result.
_BYTES_AROUND_A_TEXT = 70
_TRIES = 5
_STEP_ALIASES = {"completed": "done", "complete": "done", "in progress": "in_progress", "started": "in_progress"}
_AFTER = {
    "approved": "Go on with the step.",
    "changes_requested": "Do not carry the step out. Change course as the user says, and call ask_approval again.",
    "rejected": "Do not carry the step out. Tell the user, or call ask_approval with another approach.",
    "answered": "The user's answer holds no verdict. Go on only if its words clearly allow that.",
    "pending": "There is no decision yet. Call wait_for_decision again, or end your turn. Do not carry the step out.",
}


class OutdatedPlan(InvalidArguments):
    """The plan or its thread changed between the read and the write."""


@dataclass(frozen=True)
class PlanTools:
    session: Session
    api: Api
    call_id: str

    async def read_plan(self, asked: schemas.OfPlan) -> Json:
        if not await db.read(inbox.plans_of, self.session.session_id):
            return {"plan": None, "session_id": self.session.session_id, "next": "Make one with create_plan."}
        row, fresh, feedback = await self._open(asked, to_write=False)
        described = await self._described(row.role_id, fresh.plan, feedback)
        unread = await db.write(inbox.unread, row.key, fresh.plan, feedback)
        shown = _fitting(feedback, unread, _RESULT_BYTES - len(wire.dump(described).encode()))
        result = {"feedback": [_said(each) for each in shown]}
        handed = [unread.pop(each.id) for each in shown if each.id in unread]
        more = {"next": "The user has written more. Call read_plan again."} if unread else {}
        return result | await _delivery_ids(handed) | described | more

    async def create_plan(self, asked: schemas.NewPlan) -> Json:
        title, session = " ".join(asked.title.split()), self.session
        if not (title and asked.goal.strip() and all(map(str.strip, asked.steps))):
            raise InvalidArguments("The title, the goal and each step need some text.")
        for row in await db.read(inbox.plans_of, session.session_id):
            if row.is_current and row.title == title:
                raise InvalidArguments(
                    f"This session already has that plan, as {row.plan_id}. Use read_plan and update_step."
                )
        role_id = asked.persona.strip() or await self._persona()
        author = await service.author_for(self.api, role_id)
        body = author.plan(title, asked.goal, asked.steps) | {
            "id": f"plan-{key_of(session.session_id, self.call_id)[:12]}"
        }
        body["taskBinding"] = author.binding(session.host.kind, session.session_id, session.cwd)
        plan = _plan_of(await service.create(self.api, role_id, body, key_of(self.call_id, body)))
        return await self._described(role_id, plan, [])

    async def update_step(self, asked: schemas.StepChange) -> Json:
        status = _STEP_ALIASES.get(word := asked.status.strip().lower(), word)
        if status not in ("done", "in_progress"):
            raise InvalidArguments("status must be done or in_progress.")
        row, fresh, feedback = await self._open(asked)
        plan = fresh.plan
        _refuse_if_set_aside(plan)
        step = await db.write(numbering.step_named, self.session, row.role_id, plan, asked.step)
        approved = _approval_on_the_way(plan, step, feedback, is_done=status == "done")
        # The user approved this step's detail as it is, so a note on it goes into the thread.
        is_gated = step.approval_request is not None
        note = "" if is_gated else asked.note
        author = await service.author_for(self.api, row.role_id)
        body = author.progress(fresh, step.id, is_done=status == "done", note=note, approved=approved)
        plan = await self._update(row.role_id, fresh, body)
        described = await self._described(row.role_id, plan, feedback)
        if is_gated and asked.note.strip():
            described["note"] = await self._report(row.key, step, asked.note)
        return described

    async def ask_approval(self, asked: schemas.Approval) -> Json:
        row, fresh, feedback = await self._open(asked)
        _refuse_if_set_aside(fresh.plan)
        step = fresh.plan.step(fresh.plan.current_step_id)
        if step is None or step.done or not asked.request.strip():
            raise InvalidArguments("An approval needs a request, and a step that is in progress.")
        files = [{"path": each} for each in asked.files]
        commands = [{"command": each} for each in asked.commands]
        request = {"request": asked.request, "reason": asked.reason, "files": files, "commands": commands}
        body = (await service.author_for(self.api, row.role_id)).request(fresh, step.id, request, self.call_id)
        described = await self._described(row.role_id, await self._update(row.role_id, fresh, body), feedback)
        return described | {"next": "Give the user the url, and call wait_for_decision."}

    async def wait_for_decision(self, asked: schemas.Wait) -> Json:
        row = await self._find(asked, to_write=True)
        deadline = time.monotonic() + min(max(0, asked.seconds), schemas.LONGEST_WAIT)
        with live.Subscription(topics.plan(*row.key[1:]), topics.detail(*row.key[1:])) as changes:
            while True:
                fresh, feedback = await _read(await manager.open_api(row.source), row.key)
                step = fresh.plan.step(fresh.plan.current_step_id)
                approval = requests.approval_at(fresh.plan, step, feedback) if step else None
                if approval is None:
                    raise InvalidArguments("The current step asks for no approval. Call ask_approval first.")
                decision = _decision(approval)
                if decision != "pending" or time.monotonic() >= deadline:
                    break
                await changes.take(min(deadline - time.monotonic(), config.seconds(config.POLL_INTERVAL)))
        answer = approval.answer
        result = {"decision": decision, "note": decisions.split(answer)[1] if answer else "", "next": _AFTER[decision]}
        unread = await db.write(inbox.unread, row.key, fresh.plan, feedback)
        # An answer with files is still sent as a message, because only that names the files.
        is_shown = answer is not None and answer.id in unread and not answer.attachments
        return result | await _delivery_ids([unread[answer.id]] if answer and is_shown else [])

    async def _report(self, key: PlanKey, step: wire.Step, note: str) -> str:
        """Returns what became of the note."""
        body = {"kind": "approval_response", "author": "agent", "source": "agent", "stepId": step.id, "text": note}
        body["feedbackId"] = f"note-{key_of(self.call_id)}"
        try:
            fresh = await self.api.plan(key.role_id, key.plan_id)
            problem = (await service.add_feedback(self.api, key.role_id, fresh, body, body["feedbackId"])).problem
        except ManagerError as error:
            problem = error.problem
        return f"The step was updated, but its note may be lost: {problem}" if problem else "It is in the feedback."

    async def _find(self, asked: schemas.OfPlan, *, to_write: bool) -> PlanSummary:
        rows = await db.read(inbox.plans_of, self.session.session_id)
        found = [row for row in rows if asked.plan_id.strip() in ("", row.plan_id)]
        if not found:
            known = ", ".join(row.plan_id for row in rows)
            raise InvalidArguments(
                f"This session's plans are {known}." if rows else "This session has no plan. Call create_plan."
            )
        if to_write and len(current := [row.plan_id for row in found if row.is_current]) > 1:
            raise InvalidArguments(f"This session has several current plans. Give plan_id: {', '.join(current)}.")
        return found[0]

    async def _open(
        self, asked: schemas.OfPlan, *, to_write: bool = True
    ) -> tuple[PlanSummary, FetchedPlan, list[wire.Feedback]]:
        row = await self._find(asked, to_write=to_write)
        return row, *await _read(self.api, row.key)

    async def _persona(self) -> str:
        """The session's own, else the one that works in its folder, else the only one."""
        bound = [
            each.role_id for each in await self.api.session_bindings() if each.session_id == self.session.session_id
        ]
        state = await db.read(freshness.read)
        routed = workspaces.matching(state, self.session.cwd) or workspaces.matching(state, self.session.repository)
        for candidates in (bound, routed.role_ids if routed else [], list(state.personas)):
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
            state = "in_progress" if step.id == plan.current_step_id else "to_do"
            if step.done:
                state = "done"
            approval = requests.approval_at(plan, step, feedback)
            more = {"note": step.detail, "approval": approval and _decision(approval)}
            steps.append({"step": number, "title": step.title, "status": state} | {k: v for k, v in more.items() if v})
        query = urlencode({"sessionId": self.session.session_id, "roleId": role_id, "planId": plan.id})
        named = {"plan_id": plan.id, "title": plan.name, "goal": plan.focus, "status": plan.presentation.name}
        return named | {"steps": steps, "url": f"{address.public() or address.own()}/panel/?{query}"}


async def run(session: Session, name: str, call_id: str, arguments: Any) -> tools.ToolResult:
    try:
        given = {key: value for key, value in dict(arguments or {}).items() if value is not None}
        asked = msgspec.convert(with_lists(given, "steps", "files", "commands"), schemas.TYPED[name][0], strict=False)
        await db.write(reports.note_tool_call, session, timezone.now())
        api = await manager.open_api(to_write=True)
        work = PlanTools(session, api.for_agent(session.session_id), call_id)
        for _ in range(_TRIES - 1):
            with contextlib.suppress(OutdatedPlan):  # Nothing was written, and the next try judges the plan afresh.
                return tools.ToolResult(wire.dump(await getattr(work, name)(asked)))
        return tools.ToolResult(wire.dump(await getattr(work, name)(asked)))
    except (InvalidArguments, msgspec.ValidationError) as mistake:
        return tools.ToolResult(mistake=str(mistake))
    except ManagerError as error:
        return tools.ToolResult(mistake=f"{error.problem} Nothing was changed.")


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
    return await asyncio.gather(api.plan(key.role_id, key.plan_id), api.feedback(key.role_id, key.plan_id))


def _refuse_if_set_aside(plan: wire.Plan) -> None:
    presentation = plan.presentation
    if plan.is_set_aside:
        status = "archived" if "archived" in presentation.views else presentation.name
        raise InvalidArguments(
            f"The plan is set aside ({status}), so nothing was changed. Ask the user before you go on."
        )


def _approval_on_the_way(plan: wire.Plan, target: wire.Step, feedback: list[wire.Feedback], *, is_done: bool) -> str:
    """Refuse to leave, pass or finish a step that lacks its approval. Returns the current step's id, if it has one."""
    place = plan.steps.index(target)
    passed = plan.steps[: place + 1] if is_done else plan.steps[:place]
    approved = ""
    for step in plan.steps:
        is_current = step.id == plan.current_step_id
        approval = None if step.done else requests.approval_at(plan, step, feedback)
        if approval and (is_current or step in passed) and not approval.is_approved:
            decision = _decision(approval)
            advice = _AFTER[decision] if is_current else "Go to that step first, and wait for the decision."
            raise InvalidArguments(f"The plan must pass {step.title!r}, which is not approved ({decision}). {advice}")
        if approval and is_current and step.approval_request:
            approved = step.id
    return approved


def _decision(approval: host.Request) -> str:
    if approval.verdict:
        return approval.verdict
    return "answered" if approval.answer else "pending"


def _fitting(feedback: list[wire.Feedback], unread: Container[str], room: int) -> list[wire.Feedback]:
    """The feedback that fits the result, oldest first. Unread items win, and one of them is always included."""
    new = [each for each in reversed(feedback) if each.id in unread]
    old = [each for each in feedback[:_FEEDBACK_SHOWN] if each.id not in unread]
    chosen: set[str] = set()
    for record in (*new, *old):
        room -= len(wire.dump(record.text).encode()) + _BYTES_AROUND_A_TEXT
        if room < 0 and chosen:
            break
        chosen.add(record.id)
    return [each for each in reversed(feedback) if each.id in chosen]


def _said(record: wire.Feedback) -> Json:
    said: Json = {"from": record.author, "text": record.text}
    if record.attachments:
        said["files"] = [each.name for each in record.attachments]
    return said


async def _delivery_ids(shown: list[Message]) -> Json:
    ids = await db.write(inbox.note_shown, shown) if shown else []
    return {"delivery_ids": ids} if ids else {}
