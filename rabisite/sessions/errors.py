"""What can go wrong with a host."""

from enum import StrEnum

from django.utils.translation import gettext_lazy as _


class Fault(StrEnum):
    AWAY = "away"
    GONE = "gone"
    TIMEOUT = "timeout"
    BAD_SHAPE = "bad_shape"
    TOO_LARGE = "too_large"
    NOT_FOUND = "not_found"
    ARCHIVED = "archived"
    BUSY = "busy"
    TOO_LATE = "too_late"
    REFUSED = "refused"
    UNSAVED = "unsaved"
    LOST = "lost"
    INTERRUPTED = "interrupted"
    NEEDS_BRIDGE = "needs_bridge"
    MANAGER = "manager"
    ASLEEP = "asleep"
    NO_TRANSCRIPT = "no_transcript"
    TOO_LONG = "too_long"
    REMOVED = "removed"
    WITHDRAWN = "withdrawn"
    REPLACED = "replaced"
    ANSWERED = "answered"
    SAMPLE = "sample"
    UNANSWERABLE = "unanswerable"
    NO_PROGRAM = "no_program"
    NO_FOLDER = "no_folder"
    SIGNED_OUT = "signed_out"
    NOT_STARTED = "not_started"


_MESSAGES = {
    Fault.AWAY: _("The agent is not connected. Is it running?"),
    Fault.GONE: _("The agent went away before it answered."),
    Fault.TIMEOUT: _("The agent did not answer in time."),
    Fault.BAD_SHAPE: _("The agent's answer lacks the expected fields."),
    Fault.TOO_LARGE: _("The message is larger than the bridge carries."),
    Fault.NOT_FOUND: _("No agent has this session."),
    Fault.ARCHIVED: _("The session is archived."),
    Fault.BUSY: _("The session has become busy."),
    Fault.TOO_LATE: _("Too much time had passed since the plan was read."),
    Fault.REFUSED: _("The agent answered with an error."),
    Fault.UNSAVED: _("The agent took the prompt, but could not save it."),
    Fault.LOST: _("The prompt did not reach the session."),
    Fault.INTERRUPTED: _("rabisite stopped before the agent answered."),
    Fault.NEEDS_BRIDGE: _("This needs the bridge. Run `rabisite install-bridge`."),
    Fault.MANAGER: _("The Manager could not reach the session."),
    Fault.ASLEEP: _("This session can be reached only when it is prompted or stops."),
    Fault.NO_TRANSCRIPT: _("The session's transcript cannot be read on this machine."),
    Fault.TOO_LONG: _("It is longer than this agent takes from a hook, and would have been cut."),
    Fault.REMOVED: _("It was taken out of the session's queue."),
    Fault.WITHDRAWN: _("It was taken back before the agent had it."),
    Fault.REPLACED: _("You decided again, or changed the plan, before the agent had this."),
    Fault.ANSWERED: _("It was answered elsewhere first, or the agent no longer asks."),
    Fault.SAMPLE: _("This session is part of the sample. No agent is behind it."),
    Fault.UNANSWERABLE: _("It cannot be answered from here. Answer it in the agent's own window."),
    Fault.NO_PROGRAM: _("The agent's program was not found. Install it, or give its path in Settings."),
    Fault.NO_FOLDER: _("The folder does not exist."),
    Fault.SIGNED_OUT: _("The agent is not signed in. Sign in to it in a terminal, and try again."),
    Fault.NOT_STARTED: _("The agent's program did not start."),
}
# After these, the host may have done what it was asked.
_UNCERTAIN = (Fault.GONE, Fault.TIMEOUT, Fault.BAD_SHAPE, Fault.UNSAVED, Fault.INTERRUPTED)
_DETAIL_LIMIT = 300


class AgentError(Exception):
    def __init__(self, fault: Fault, detail: str = "", *, is_uncertain: bool = False) -> None:
        super().__init__(fault, detail)
        self.fault, self.detail = fault, detail[:_DETAIL_LIMIT]
        self.is_uncertain = is_uncertain or fault in _UNCERTAIN

    def __str__(self) -> str:
        message = str(_MESSAGES[self.fault])
        return f"{message} ({self.detail})" if self.detail else message
