"""What an agent asks of the user at a step."""

from rabisite.manager.wire.base import Id, Wire


class FileChange(Wire, frozen=True):
    path: str = ""
    action: str = ""
    change: str = ""
    destination: str = ""


class Command(Wire, frozen=True):
    command: str = ""
    purpose: str = ""
    expected_effect: str = ""


class OutsideChange(Wire, frozen=True):
    target: str = ""
    change: str = ""
    impact: str = ""


class ApprovalRequest(Wire, frozen=True):
    approver: str = ""
    request: str = ""
    recommendation: str = ""
    alternatives: tuple[str, ...] = ()
    reason: str = ""
    files: tuple[FileChange, ...] = ()
    commands: tuple[Command, ...] = ()
    changes: tuple[OutsideChange, ...] = ()
    validation: tuple[str, ...] = ()
    rollback: tuple[str, ...] = ()
    out_of_scope: tuple[str, ...] = ()
    requested_at: str = ""
    response_status: str = ""


class Edit(Wire, frozen=True):
    path: str = ""
    target: str = ""
    change: str = ""


class Implementation(Wire, frozen=True):
    changes: tuple[Edit, ...] = ()
    validation: str = ""
    rollback: str = ""


class Option(Wire, frozen=True):
    id: Id
    label: str = ""
    description: str = ""
    recommended: bool = False
    requires_text: bool = False
    exclusive: bool = False
    implementation: Implementation | None = None


class Question(Wire, frozen=True):
    id: Id
    prompt: str = ""
    context: str = ""
    placeholder: str = ""
    required: bool = True
    require_option: bool = False
    selection_mode: str = "single"
    options: tuple[Option, ...] = ()
    implementation: Implementation | None = None

    @property
    def multiple(self) -> bool:
        return self.selection_mode == "multiple"
