"""What can go wrong with a Manager.

ManagerError            a read failed on the way, or its answer could not be used
├── Unreachable         nothing was sent: no Manager was found, or it failed its checks
└── Rejected            the Manager answered, and said no
    └── NotFound        it has no such thing

A write that may have been sent never raises; it ends in an `Outcome`.
"""

from enum import StrEnum

import msgspec
from django.utils.translation import gettext_lazy as _

_DETAIL_LIMIT = 300


class Cause(StrEnum):
    NO_ADDRESS = "no_address"
    HOST_MISSING = "host_missing"
    HOST_FAILED = "host_failed"
    HOST_STARTING = "host_starting"
    HOST_SLOW = "host_slow"
    HOST_GARBLED = "host_garbled"
    NO_CONNECTION = "no_connection"
    BROKEN_CONNECTION = "broken_connection"
    TIMEOUT = "timeout"
    REDIRECT = "redirect"
    NOT_JSON = "not_json"
    TOO_LARGE = "too_large"
    COMPRESSED = "compressed"
    BAD_SHAPE = "bad_shape"
    NOT_A_MANAGER = "not_a_manager"
    NOT_READY = "not_ready"
    WRONG_IDENTITY = "wrong_identity"
    RESTARTED = "restarted"
    OTHER_MANAGER = "other_manager"
    REJECTED = "rejected"
    CONFLICT = "conflict"
    BAD_ID = "bad_id"
    NO_EVENTS = "no_events"
    PAGE_BUDGET = "page_budget"
    SCAN_BUDGET = "scan_budget"
    CURSOR_LOOP = "cursor_loop"
    LIST_MOVED = "list_moved"
    INTERRUPTED = "interrupted"
    NOT_THE_USER = "not_the_user"


# Those that the built-in Manager can cause do not name it, because its users have never heard of one.
_MESSAGES = {
    Cause.NO_ADDRESS: _("No Manager address is set."),
    Cause.HOST_MISSING: _("Rabi's Host program was not found, or cannot be run."),
    Cause.HOST_FAILED: _("Rabi's Host reports no running Manager. Start Rabi."),
    Cause.HOST_STARTING: _("Rabi is starting."),
    Cause.HOST_SLOW: _("Rabi's Host did not report its status in time."),
    Cause.HOST_GARBLED: _("Rabi's Host printed no usable Manager address."),
    Cause.NO_CONNECTION: _("Nothing accepts a connection at the Manager's address. Is it running?"),
    Cause.BROKEN_CONNECTION: _("The connection to the Manager broke before its answer was complete."),
    Cause.TIMEOUT: _("No answer came in time."),
    Cause.REDIRECT: _("The Manager's address answers with a redirect, which is never followed."),
    Cause.NOT_JSON: _("The answer is a web page or cut-off text, not JSON."),
    Cause.TOO_LARGE: _("The Manager's answer is larger than the limit."),
    Cause.COMPRESSED: _("The Manager's answer is compressed, which was not asked for."),
    Cause.BAD_SHAPE: _("The Manager's answer lacks the expected fields."),
    Cause.NOT_A_MANAGER: _("What answers at this address is not a RabiRoute Manager."),
    Cause.NOT_READY: _("The Manager is running but not ready."),
    Cause.WRONG_IDENTITY: _("The Manager that answers is not the one that Rabi's Host named."),
    Cause.RESTARTED: _("The Manager restarted in the middle of the operation."),
    Cause.OTHER_MANAGER: _("Another Manager answers now than the one this page was drawn from."),
    Cause.REJECTED: _("The request was answered with an error."),
    Cause.CONFLICT: _("The plan changed in the meantime."),
    Cause.BAD_ID: _("This id cannot be part of an address."),
    Cause.NO_EVENTS: _("The Manager offers no event stream."),
    Cause.PAGE_BUDGET: _("There are more plans than the page budget holds. Raise it in the settings."),
    Cause.SCAN_BUDGET: _("Reading all plans took longer than the scan budget."),
    Cause.CURSOR_LOOP: _("The Manager keeps returning the same page of plans."),
    Cause.LIST_MOVED: _("Some plans were missing from the Manager's list while it was read."),
    Cause.INTERRUPTED: _("rabisite stopped before an answer came."),
    Cause.NOT_THE_USER: _("Only the user decides and answers. Write as the author agent."),
}


class Problem(msgspec.Struct, frozen=True):
    """A failure as data, so that it can be stored and later shown in the reader's language."""

    cause: Cause
    detail: str = ""

    def __str__(self) -> str:
        message = str(_MESSAGES[self.cause])
        return f"{message} ({self.detail})" if self.detail else message

    def dump(self) -> str:
        return msgspec.json.encode(self).decode()

    @staticmethod
    def load(stored: str) -> "Problem | None":
        return msgspec.json.decode(stored, type=Problem) if stored else None


class ManagerError(Exception):
    def __init__(self, cause: Cause, detail: str = "") -> None:
        self.problem = Problem(cause, detail[:_DETAIL_LIMIT])
        super().__init__(self.problem)


class Unreachable(ManagerError):
    pass


class Rejected(ManagerError):
    def __init__(self, status: int, message: str, retry_after: float | None = None) -> None:
        super().__init__(Cause.REJECTED, f"HTTP {status}: {message}" if message else f"HTTP {status}")
        self.status = status
        self.retry_after = retry_after


class NotFound(Rejected):
    pass
