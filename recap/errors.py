"""Why there is no recap."""

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _


class RecapFault(TextChoices):
    UNKNOWN = "unknown", _("No agent has this session.")
    TURN_OPEN = "turn_open", _("The session is in the middle of a turn.")
    UNDER_WAY = "under_way", _("A recap is already being written.")
    MOVED_ON = "moved_on", _("The session moved on meanwhile.")
    EMPTY = "empty", _("Nothing has been said in this session yet.")
    HOST = "host", _("The conversation or the model could not be reached through the host.")
    NO_MODEL = "no_model", _("No model is set for recaps, and the session has none that rabisite can call.")
    SETTINGS = "settings", _("The model for recaps is not set correctly.")
    UNREACHABLE = "unreachable", _("The model's endpoint could not be reached.")
    TIMEOUT = "timeout", _("The model did not answer in time.")
    RATE_LIMIT = "rate_limit", _("The model's provider is limiting requests.")
    OVERFLOW = "overflow", _("The conversation does not fit the model. Lower the input for the model in the settings.")
    DENIED = "denied", _("The model's provider refused the key.")
    REFUSED = "refused", _("The model answered with an error.")
    SILENCE = "silence", _("The model gave no text, or only its thinking.")
    BUDGET = "budget", _("The model used up its output tokens without finishing a sentence.")
    ECHO = "echo", _("The model only repeated its input.")
    GARBAGE = "garbage", _("The model's answer is not readable text.")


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
        message = str(self.fault.label)
        return f"{message} ({self.detail})" if self.detail else message

    @property
    def may_pass(self) -> bool:
        return self.fault in _PASSING
