"""What can go wrong with an agent."""

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _


class Fault(TextChoices):
    AWAY = "away", _("The agent is not connected. Is it running?")
    GONE = "gone", _("The agent went away before it answered.")
    TIMEOUT = "timeout", _("The agent did not answer in time.")
    BAD_SHAPE = "bad_shape", _("The agent's answer lacks the expected fields.")
    TOO_LARGE = "too_large", _("The message is larger than the bridge carries.")
    NOT_FOUND = "not_found", _("No agent has this session.")
    ARCHIVED = "archived", _("The session is archived.")
    BUSY = "busy", _("The session has become busy.")
    TOO_LATE = "too_late", _("Too much time had passed since the plan was read.")
    REFUSED = "refused", _("The agent answered with an error.")
    UNSAVED = "unsaved", _("The agent took the prompt, but could not save it.")
    LOST = "lost", _("The prompt did not reach the session.")
    INTERRUPTED = "interrupted", _("rabisite stopped before the agent answered.")
    NEEDS_BRIDGE = "needs_bridge", _("This needs the bridge. Run `rabisite install-bridge`.")
    MANAGER = "manager", _("The Manager could not reach the session.")
    ASLEEP = "asleep", _("This session can be reached only when it is prompted or stops.")
    NO_TRANSCRIPT = "no_transcript", _("The session's transcript cannot be read on this machine.")
    TOO_LONG = "too_long", _("It is longer than this agent takes from a hook, and would have been cut.")
    REMOVED = "removed", _("It was taken out of the session.")
    WITHDRAWN = "withdrawn", _("It was taken back before the agent had it.")
    REPLACED = "replaced", _("You decided again, or changed the plan, before the agent had this.")
    ANSWERED = "answered", _("It was answered elsewhere first, or the agent no longer asks.")
    SAMPLE = "sample", _("This session is part of the sample. No agent is behind it.")
    UNANSWERABLE = "unanswerable", _("It cannot be answered from here. Answer it in the agent's own window.")
    NO_COMMAND = "no_command", _("This session cannot run that command from here.")
    STOPPED = "stopped", _("You stopped the turn, so this was kept back.")
    ENDED = "ended", _("The session ended before it could take this.")
    NO_PROGRAM = "no_program", _("The agent's program was not found. Install it, or give its path in Settings.")
    NO_FOLDER = "no_folder", _("The folder does not exist.")
    SIGNED_OUT = "signed_out", _("The agent is not signed in. Sign in to it in a terminal, and try again.")
    NOT_STARTED = "not_started", _("The agent's program did not start.")


# After these, the agent may have done what it was asked.
_UNCERTAIN = (Fault.GONE, Fault.TIMEOUT, Fault.BAD_SHAPE, Fault.UNSAVED, Fault.INTERRUPTED)
_DETAIL_LIMIT = 300


class AgentError(Exception):
    def __init__(self, fault: Fault, detail: str = "", *, is_uncertain: bool = False) -> None:
        super().__init__(fault, detail)
        self.fault, self.detail = fault, detail[:_DETAIL_LIMIT]
        self.is_uncertain = is_uncertain or fault in _UNCERTAIN

    def __str__(self) -> str:
        message = str(self.fault.label)
        return f"{message} ({self.detail})" if self.detail else message
