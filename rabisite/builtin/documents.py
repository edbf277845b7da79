"""A plan as agents write it, with the limits of every field.

A stored document must open in every later release: add fields with defaults, and never narrow a limit.
"""

from typing import Annotated, Any, TypeVar

import msgspec
from django.utils.translation import gettext as _
from msgspec import Meta

from rabisite.builtin.errors import Refusal
from rabisite.builtin.models import ID_PATTERN
from rabisite.manager import wire
from rabisite.manager.wire import Wire

T = TypeVar("T")

SIZE_LIMIT = 512 * 1024

Id = Annotated[str, Meta(max_length=120, pattern=rf"^\Z|{ID_PATTERN}")]  # Empty asks for one to be made.
Line = Annotated[str, Meta(max_length=300)]
Path = Annotated[str, Meta(max_length=1000)]
Text = Annotated[str, Meta(max_length=8000)]
Level = Annotated[int, Meta(ge=0, le=4)]


class StoredBinding(Wire, frozen=True):
    session_id: Annotated[str, Meta(pattern=r"\S", max_length=wire.ID_LIMIT)]
    agent_type: Line = ""
    session_title: Line = ""
    workspace: Path = ""


class StoredRequest(wire.ApprovalRequest, frozen=True):
    source_message_id: Line = ""
    feedback_id: Line = ""


class StoredStep(Wire, frozen=True):
    title: Line
    id: Id = ""
    detail: Text = ""
    waiting_for: Text = ""
    started_at: str = ""
    completed_at: str = ""
    approval_request: StoredRequest | None = None
    questions: Annotated[tuple[wire.Question, ...], Meta(max_length=5)] = ()
    resource_records: tuple[dict[str, Any], ...] = ()


class StoredProject(Wire, frozen=True):
    name: Line = ""
    path: Path = ""


class Origin(Wire, frozen=True):
    kind: Line = ""
    summary: Text = ""


class Document(Wire, frozen=True):
    title: Line
    id: Id = ""
    focus: Text = ""
    status: Line = ""
    archived: bool = False
    importance: Level = 4
    urgency: Level = 4
    kind: Line = ""
    keywords: Annotated[tuple[Line, ...], Meta(max_length=50)] = ()
    current_step: Text = ""
    current_step_id: Line = ""
    next_action: Text = ""
    waiting_for: Text = ""
    due_at: Line = ""
    project: StoredProject | None = None
    source: Origin | None = None
    task_binding: StoredBinding | None = None
    secretary_binding: StoredBinding | None = None
    steps: Annotated[tuple[StoredStep, ...], Meta(max_length=100)] = ()
    attachments: tuple[wire.Attachment, ...] = ()
    created_at: str = ""
    updated_at: str = ""
    completed_at: str = ""

    def step(self, step_id: str) -> StoredStep | None:
        return next((step for step in self.steps if step.id == step_id), None)


def load(stored: str) -> Document:
    return wire.load(stored, Document)


def as_json(value: object) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))


def checked(value: Any, kind: type[T]) -> T:
    """`value` as `kind`, or a refusal that names the field. A null counts as absent, and "1" as 1."""
    try:
        return msgspec.convert(_without_nulls(value), kind, strict=False)
    except msgspec.ValidationError as error:
        raise Refusal(
            f"{error}. GET /api/agent/help describes every field.",
            _("A text is too long, or a list has too many entries. A step can have 5 questions, and a plan 50 tags."),
        ) from None


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
