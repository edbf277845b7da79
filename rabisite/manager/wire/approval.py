"""What an agent asks of the user at a step."""

from msgspec.structs import replace

from rabisite.manager.wire.base import Id, Wire

# What the site writes where Rabi demands a part of a request that the agent left out.
NOT_STATED = "Not stated."


class FileChange(Wire, frozen=True):
    path: str = ""
    action: str = ""
    change: str = ""
    destination: str = ""

    @property
    def stated_action(self) -> str:
        """Rabi puts "modify" on a file that was only named."""
        return "" if (self.action, self.change) == ("modify", NOT_STATED) else self.action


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


class QuestionOption(Wire, frozen=True):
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
    options: tuple[QuestionOption, ...] = ()
    implementation: Implementation | None = None
    asked_at: str = ""  # Only the built-in Manager says.

    @property
    def undated(self) -> "Question":
        return replace(self, asked_at="")

    @property
    def multiple(self) -> bool:
        return self.selection_mode == "multiple"
