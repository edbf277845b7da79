"""Why there is no recap."""

from enum import StrEnum

from django.utils.translation import gettext_lazy as _


class RecapFault(StrEnum):
    UNKNOWN = "unknown"
    TURN_OPEN = "turn_open"
    UNDER_WAY = "under_way"
    MOVED_ON = "moved_on"
    EMPTY = "empty"
    HOST = "host"
    NO_MODEL = "no_model"
    SETTINGS = "settings"
    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    RATE_LIMIT = "rate_limit"
    OVERFLOW = "overflow"
    DENIED = "denied"
    REFUSED = "refused"
    SILENCE = "silence"
    BUDGET = "budget"
    ECHO = "echo"
    GARBAGE = "garbage"


_MESSAGES = {
    RecapFault.UNKNOWN: _("No agent has this session."),
    RecapFault.TURN_OPEN: _("The session is in the middle of a turn."),
    RecapFault.UNDER_WAY: _("A recap is already being written."),
    RecapFault.MOVED_ON: _("The session moved on meanwhile."),
    RecapFault.EMPTY: _("Nothing has been said in this session yet."),
    RecapFault.HOST: _("The conversation or the model could not be reached through the host."),
    RecapFault.NO_MODEL: _("No model is set for recaps, and the session has none that rabisite can call."),
    RecapFault.SETTINGS: _("The model for recaps is not set correctly."),
    RecapFault.UNREACHABLE: _("The model's endpoint could not be reached."),
    RecapFault.TIMEOUT: _("The model did not answer in time."),
    RecapFault.RATE_LIMIT: _("The model's provider is limiting requests."),
    RecapFault.OVERFLOW: _("The conversation does not fit the model. Lower the input for the model in the settings."),
    RecapFault.DENIED: _("The model's provider refused the key."),
    RecapFault.REFUSED: _("The model answered with an error."),
    RecapFault.SILENCE: _("The model gave no text, or only its thinking."),
    RecapFault.BUDGET: _("The model used up its output tokens without finishing a sentence."),
    RecapFault.ECHO: _("The model only repeated its input."),
    RecapFault.GARBAGE: _("The model's answer is not readable text."),
}
# Trying again with the same conversation and settings could end differently.
_PASSING = (
    RecapFault.HOST,
    RecapFault.UNREACHABLE,
    RecapFault.TIMEOUT,
    RecapFault.RATE_LIMIT,
    RecapFault.REFUSED,
    RecapFault.SILENCE,
)
_DETAIL_LIMIT = 200


class RecapError(Exception):
    def __init__(self, fault: RecapFault, detail: str = "") -> None:
        super().__init__(fault, detail)
        self.fault, self.detail = fault, " ".join(detail.split())[:_DETAIL_LIMIT]

    def __str__(self) -> str:
        message = str(_MESSAGES[self.fault])
        return f"{message} ({self.detail})" if self.detail else message

    @property
    def may_pass(self) -> bool:
        return self.fault in _PASSING
