"""The bodies that create and move a plan, in the words of whichever Manager is there. Pure."""

import copy
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from rabisite.manager.api import FetchedPlan
from rabisite.manager.features import Feature
from rabisite.manager.wire.approval import NOT_STATED
from rabisite.runtime.strings import Json

_GOAL_LIMIT = 80
_WAITING, _RUNNING, _DONE = "未开始", "进行中", "已完成"
_ARCHIVED = "已归档"
_OLDER_KEYS = {"execution": _RUNNING, "approval": _RUNNING, "paused": "暂停", "completed": _DONE, "closed": _ARCHIVED}


@dataclass(frozen=True)
class Author:
    features: Set[Feature]
    keys: Mapping[str, str]  # the persona's statuses, by role
    now: str

    def binding(self, kind: str, session_id: str, workspace: str) -> Json:
        """Rabi knows only DSH and Codex, so any other agent is bound as Codex there."""
        known = kind if Feature.FREE_PLANS in self.features or kind == "dsh" else "codex"
        return {"agentType": known, "sessionId": session_id, "workspace": workspace}

    def plan(self, title: str, goal: str, titles: Sequence[str]) -> Json:
        steps = [{"id": f"step-{number}", "title": each} for number, each in enumerate(titles, 1)]
        if Feature.FREE_PLANS in self.features:
            return {"title": title, "focus": goal, "keywords": []} | self.standing_at(steps, "step-1")
        focus = _shortened(" ".join(goal.split()))
        if focus != goal.strip():
            steps[0]["detail"] = goal  # Rabi takes only one short line as the goal, and nothing may be lost.
        keywords = [title[:24]]  # Rabi wants at least one.
        return {"title": title, "focus": focus, "keywords": keywords} | self.standing_at(steps, "step-1")

    def progress(self, fresh: FetchedPlan, step_id: str, *, is_done: bool, note: str, approved: str) -> Json:
        """`approved` names a step whose approval Rabi leaves it to the agent to record."""
        steps, done = _steps_of(fresh), {each.id for each in fresh.plan.steps if each.done} - {step_id}
        is_reopened = not is_done and any(each.done for each in fresh.plan.steps if each.id == step_id)
        for step in steps:
            if step["id"] == step_id:
                step.pop("completedAt", None)
                if is_reopened and step.get("approvalRequest"):  # An approval is for doing the step once.
                    step["approvalRequest"] |= {"responseStatus": "pending", "requestedAt": self.now}
                step |= {"detail": note} if note else {}
            if step["id"] in done or (step["id"] == step_id and is_done):
                step.setdefault("completedAt", self.now)
            if step["id"] == approved and Feature.FREE_PLANS not in self.features:
                step["approvalRequest"] |= {"responseStatus": "approved"}
        unfinished = [step["id"] for step in steps if not step.get("completedAt")]
        wanted = (each for each in (step_id, fresh.plan.current_step_id, *unfinished) if each in unfinished)
        return self.standing_at(steps, next(wanted, None))

    def completion(self, fresh: FetchedPlan) -> Json:
        """Steps that were not ticked stay so."""
        return self.standing_at(_steps_of(fresh), None)

    def request(self, fresh: FetchedPlan, step_id: str, asked: Json, message_id: str) -> Json:
        request = self.approval(asked, message_id)
        steps = [step | {"approvalRequest": request} if step["id"] == step_id else step for step in _steps_of(fresh)]
        return {"steps": steps, "currentStepId": step_id, "status": self.status("approval")}

    def approval(self, asked: Json, message_id: str) -> Json:
        request = {name: value for name, value in asked.items() if value} | {"responseStatus": "pending"}
        return request if Feature.FREE_PLANS in self.features else self._padded(request, message_id)

    def archiving(self, *, is_archived: bool, is_finished: bool) -> Json:
        """0.2.0 has a status for it. The others keep it apart from the status."""
        if Feature.STEP_STATUSES in self.features:
            return {"status": _ARCHIVED} if is_archived else {}
        if is_archived:
            return {"activationStatus": _ARCHIVED}
        return {"activationStatus": _DONE if is_finished else _RUNNING}

    def _padded(self, request: Json, message_id: str) -> Json:
        """Rabi lets nobody answer a request that lacks any of its parts, so each says that it was left out."""
        texts = dict.fromkeys(("approver", "recommendation", "reason"), NOT_STATED)
        lists = {name: [NOT_STATED] for name in ("alternatives", "validation", "rollback", "outOfScope")}
        files = [{"change": NOT_STATED} | each for each in request.get("files", ())]
        commands = [{"purpose": NOT_STATED} | each for each in request.get("commands", ())]
        scope: Json = {"files": files, "commands": commands}
        if not (files or commands):
            scope["changes"] = [{"target": NOT_STATED, "change": NOT_STATED}]
        origin = {"requestedAt": self.now, "sourceMessageId": message_id}
        return texts | lists | origin | request | scope

    def standing_at(self, steps: Sequence[Json], step_id: str | None) -> Json:
        for step in steps:
            step.pop("status", None)
            if Feature.STEP_STATUSES in self.features:
                unfinished = _RUNNING if step["id"] == step_id else _WAITING
                step["status"] = _DONE if step.get("completedAt") else unfinished
        status = self.status("execution" if step_id else "completed")
        return {"steps": steps, "currentStepId": step_id or "", "status": status}

    def status(self, role: str) -> str:
        return _OLDER_KEYS[role] if Feature.STEP_STATUSES in self.features else self.keys.get(role, role)


def _shortened(line: str) -> str:
    """Rabi counts in UTF-16 units."""
    units = line.encode("utf-16-le")
    if len(units) <= 2 * _GOAL_LIMIT:
        return line
    return units[: 2 * (_GOAL_LIMIT - 1)].decode("utf-16-le", "ignore") + "…"


def _steps_of(fresh: FetchedPlan) -> list[Json]:
    """As the Manager gave them, with the fields that the site does not know: a PATCH replaces the list whole."""
    return [copy.deepcopy(each) for each in fresh.raw.get("steps", ()) if isinstance(each, dict) and each.get("id")]
