"""Plans in the shapes of the two Manager versions."""

# By role: the newer Manager's key and English label, then 0.2.0's status, badge and tone, then the order.
STATUSES = {
    "approval": ("待审批", "Awaiting approval", "进行中", "待审批", "blocked", 0),
    "approved": ("已审批", "Approval recorded", "进行中", "进行中", "running", 1),
    "execution": ("执行中", "Executing", "进行中", "进行中", "running", 2),
    "paused": ("暂停", "Paused", "暂停", "暂停", "paused", 8),
    "completed": ("完成", "Completed", "已完成", "已完成", "done", 6),
    "closed": ("关闭", "Closed", "已归档", "已归档", "archived", 7),
}
PALETTE = {"accent": "#16a34a", "background": "#eaf8ef", "foreground": "#15803d"}
WORKSPACE = "/srv/orchard"

REQUEST = {
    "approver": "Lead",
    "request": "Rebuild the index.",
    "recommendation": "Do it at night.",
    "alternatives": ["Leave it"],
    "reason": "Queries are slow.",
    "files": [{"path": "db/index.sql", "action": "modify", "change": "New column order"}],
    "commands": [{"command": "make reindex", "purpose": "Build it", "expectedEffect": "Four minutes"}],
    "changes": [{"target": "Production", "change": "One index", "impact": "Slower writes"}],
    "validation": ["p95 under 300 ms"],
    "rollback": ["Drop it"],
    "outOfScope": ["Sharding"],
    "requestedAt": "2026-03-01T08:00:00.000Z",
    "sourceMessageId": "message-1",
    "responseStatus": "pending",
}
QUESTION = {
    "id": "when",
    "prompt": "When should it run?",
    "required": True,
    "requireOption": True,
    "selectionMode": "single",
    "options": [{"id": "night", "label": "At night", "recommended": True}, {"id": "now", "label": "Now"}],
}


def binding(session_id, workspace=WORKSPACE, **more):
    return {"agentType": "dsh", "sessionId": session_id, "workspace": workspace, **more}


def steps(**current):
    return [
        {"id": "look", "title": "Look at it", "completedAt": "2026-03-01T07:00:00.000Z"},
        {"id": "do", "title": "Do it", "detail": "Use **one** column.", **current},
        {"id": "check", "title": "Check it"},
    ]


def detail(plan, version):
    """`plan` holds plain fields, and its status as `role`."""
    role = plan["role"]
    key, english, lifecycle, badge, tone, level = STATUSES[role]
    is_current = role in ("approval", "approved", "execution")
    gate = {"state": "none", "enabled": False, "missing": []}
    if role == "approval" or (role, version) == ("approved", "newer"):
        state = "ready" if role == "approval" else "approved"
        gate |= {"state": state, "enabled": role == "approval", "stepId": plan["currentStepId"]}
    shown = {
        "status": badge,
        "tone": tone,
        "statusLevel": level,
        "views": ["archived"] if role == "closed" else ["current", "plans"] if is_current else ["plans"],
        "palette": plan.get("palette", PALETTE),
        "importance": {"level": plan.get("importance", 4), "label": "高", "labelEn": "High"},
        "urgency": {"level": plan.get("urgency", 4), "label": "中", "labelEn": "Medium"},
        "approval": gate | {"helper": "hidden presentation text"},
    }
    fields = {name: value for name, value in plan.items() if name not in ("role", "palette") and value is not None}
    if version == "0.2.0":
        return fields | {"status": lifecycle, "presentation": shown}
    shown |= {"status": key, "tone": key, "label": key, "labelEn": english, "roles": [role]}
    shown |= {"acceptsGuidance": role == "execution", "terminal": role in ("completed", "closed")}
    activation = plan.get("activationStatus", "进行中")
    return fields | {"status": key, "markerStatus": key, "activationStatus": activation, "presentation": shown}


def summary(plan, version):
    whole = detail(plan, version)
    its_steps = whole.pop("steps", [])
    for name in ("focus", "nextAction", "waitingFor", "attachments"):
        whole.pop(name, None)
    if version == "0.2.0":
        lacking = ("currentStep", "currentStepId", "dueAt")
        return {name: value for name, value in whole.items() if name not in lacking} | {"stepCount": len(its_steps)}
    whole |= {"stepCount": len(its_steps), "completedStepCount": sum("completedAt" in step for step in its_steps)}
    for step in its_steps:
        if step["id"] == plan.get("currentStepId"):
            whole["currentStepPreview"] = {"id": step["id"], "title": step["title"]}
    return whole
