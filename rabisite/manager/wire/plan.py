"""Plans and their summaries."""

from datetime import datetime

import msgspec
from django.utils.translation import get_language

from rabisite.manager.decoding import moment
from rabisite.manager.wire.approval import ApprovalRequest, Question
from rabisite.manager.wire.base import Count, Id, Wire
from rabisite.runtime import colours

UNSET_LEVEL = 4

# 0.2.0 has no roles. Its tones stand for these.
_ROLES = {
    "blocked": "approval",
    "running": "execution",
    "waiting_package": "waitingPackage",
    "qa": "waitingQa",
    "manual_verification": "waitingQa",
    "paused": "paused",
    "done": "completed",
    "archived": "closed",
}
# 0.2.0 names its statuses only in Chinese, and so does the history of either version.
_ENGLISH = {
    "未开始": "Not started",
    "进行中": "In progress",
    "已完成": "Completed",
    "已归档": "Archived",
    "分析中": "Analyzing",
    "待补充信息": "Awaiting information",
    "待审批": "Awaiting approval",
    "已审批": "Approval recorded",
    "执行中": "Executing",
    "等待打包": "Awaiting package",
    "等待 QA": "Awaiting QA acceptance",
    "待讨论": "Awaiting discussion",
    "暂停": "Paused",
    "完成": "Completed",
    "关闭": "Closed",
    "待人工核验": "Awaiting manual check",
}
_RUNNING, _PAUSED, _DONE = "进行中", "暂停", "已完成"


def in_readers_language(label: str, english: str) -> str:
    return english if english and get_language() == "en" else label


def status_name(key: str) -> str:
    return in_readers_language(key, _ENGLISH.get(key, ""))


class Palette(Wire, frozen=True):
    accent: str = ""
    background: str = ""
    foreground: str = ""

    @property
    def valid(self) -> bool:
        return all(map(colours.is_colour, (self.accent, self.background, self.foreground)))

    @property
    def themed(self) -> str:
        """What a page needs to colour a badge; empty unless all three are real colours."""
        return " ".join(colours.themed(self.accent, self.background, self.foreground))


class Level(Wire, frozen=True):
    level: Count = UNSET_LEVEL
    label: str = ""
    label_en: str = ""
    palette: Palette = Palette()

    @property
    def name(self) -> str:
        return "" if self.level >= UNSET_LEVEL else in_readers_language(self.label, self.label_en)


class Gate(Wire, frozen=True):
    state: str = "none"  # none, incomplete, ready or approved
    enabled: bool = False
    step_id: str = ""
    missing: tuple[str, ...] = ()


class Presentation(Wire, frozen=True):
    status: str = ""
    label: str = ""
    label_en: str = ""
    description: str = ""
    description_en: str = ""
    tone: str = ""
    roles: tuple[str, ...] = ()
    status_level: Count = 99
    views: tuple[str, ...] = ()
    palette: Palette = Palette()
    importance: Level = Level()
    urgency: Level = Level()
    approval: Gate = Gate()
    accepts_guidance: bool | None = None
    terminal: bool = False

    @property
    def name(self) -> str:
        return in_readers_language(self.label, self.label_en) if self.label else status_name(self.status)

    @property
    def meaning(self) -> str:
        return in_readers_language(self.description, self.description_en)

    @property
    def role(self) -> str:
        """What the status means, whatever this persona calls it."""
        return self.roles[-1] if self.roles else _ROLES.get(self.tone, "")

    @property
    def rank(self) -> int:
        """Its place in the Manager's order by status. 0.2.0 puts open approvals first and paused plans last."""
        if self.label:
            return self.status_level
        urgency = {"ready": 0, "incomplete": 1}.get(self.approval.state, 2)
        return ((self.tone == "paused") * 3 + urgency) * 1000 + self.status_level


class Binding(Wire, frozen=True):
    session_id: Id
    agent_type: str = ""
    session_title: str = ""
    workspace: str = ""

    @property
    def kind(self) -> str:
        """The kind of agent. If it is missing, DSH is recognised by the form of its session ids."""
        return self.agent_type.strip().lower() or ("dsh" if self.session_id.startswith("session-") else "")


class Project(Wire, frozen=True):
    name: str = ""


class StepPreview(Wire, frozen=True):
    title: str = ""


class Common(Wire, frozen=True):
    id: Id
    title: str = ""
    status: str = ""
    marker_status: str = ""
    activation_status: str = ""
    kind: str = ""
    project: Project | None = None
    keywords: tuple[str, ...] = ()
    task_binding: Binding | None = None
    secretary_binding: Binding | None = None
    current_step: str = ""
    current_step_id: str = ""
    due_at: str = ""
    created_at: str = ""
    updated_at: str = ""
    presentation: Presentation = Presentation()

    @property
    def name(self) -> str:
        return self.title.strip() or self.id

    @property
    def status_key(self) -> str:
        return self.presentation.status or self.status

    @property
    def label(self) -> str:
        return self.presentation.label or self.status_key

    @property
    def is_current(self) -> bool:
        return "current" in self.presentation.views

    @property
    def bindings(self) -> dict[str, Binding]:
        both = {"task": self.task_binding, "secretary": self.secretary_binding}
        return {kind: binding for kind, binding in both.items() if binding}

    @property
    def updated(self) -> datetime | None:
        return moment(self.updated_at)

    @property
    def due(self) -> datetime | None:
        return moment(self.due_at)

    @property
    def has_ended(self) -> bool:
        return self.presentation.terminal or self.presentation.role in ("completed", "closed")

    @property
    def is_set_aside(self) -> bool:
        """Paused, in discussion, closed or archived: no step is to be worked on."""
        if "archived" in self.presentation.views:
            return True
        if not self.presentation.label:  # 0.2.0 also draws a plan that has not begun, or that waits, as paused.
            return self.status == _PAUSED
        return self.presentation.role in ("paused", "discussion", "closed")

    @property
    def accepts_guidance(self) -> bool:
        if self.presentation.accepts_guidance is not None:
            return self.presentation.accepts_guidance
        return self.status == _RUNNING and self.presentation.approval.state == "none"


class Summary(Common, frozen=True):
    """A row of a list. 0.2.0 gives no progress, current step or due time here."""

    step_count: Count | None = None
    completed_step_count: Count | None = None
    current_step_preview: StepPreview | None = None

    @property
    def is_terse(self) -> bool:
        return self.completed_step_count is None


class Attachment(Wire, frozen=True):
    id: str = ""
    kind: str = "file"
    name: str = ""
    size: Count = 0
    mime_type: str = ""
    sha256: str = ""


class Resource(Wire, frozen=True):
    path: str
    change: str  # added, modified or deleted
    summary: str
    sha256: str = ""
    attribution: str = ""  # tool-observed or agent-reported


class ResourceRecord(Wire, frozen=True):
    id: Id
    session_id: str = ""
    time: str = ""
    resources: tuple[Resource, ...] = ()


class Step(Wire, frozen=True):
    id: Id
    title: str = ""
    detail: str = ""
    status: str = ""
    waiting_for: str = ""
    started_at: str = ""
    completed_at: str = ""
    approval_request: ApprovalRequest | None = None
    questions: tuple[Question, ...] = ()
    resource_records: tuple[ResourceRecord, ...] = ()

    @property
    def done(self) -> bool:
        return bool(self.completed_at) or self.status == _DONE

    @property
    def completed(self) -> datetime | None:
        return moment(self.completed_at)


class FeedbackCount(Wire, frozen=True):
    count: Count | None = None


class Plan(Common, frozen=True):
    focus: str = ""
    next_action: str = ""
    waiting_for: str = ""
    steps: tuple[Step, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    approval: FeedbackCount = FeedbackCount()
    has_unreadable_steps: bool = False  # The client fills it in.

    def step(self, step_id: str) -> Step | None:
        return next((step for step in self.steps if step.id == step_id), None)

    @property
    def done_count(self) -> int:
        return sum(step.done for step in self.steps)

    def summary(self) -> Summary:
        """The row that the Manager's own list has for this plan."""
        fields = {name: getattr(self, name) for name in Common.__struct_fields__}
        listed = Summary(**fields, step_count=len(self.steps))
        if not self.presentation.label:
            return msgspec.structs.replace(listed, current_step="", current_step_id="", due_at="")
        current = self.step(self.current_step_id)
        return msgspec.structs.replace(
            listed,
            completed_step_count=self.done_count,
            current_step_preview=StepPreview(current.title) if current else None,
        )
