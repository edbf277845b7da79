"""What can go wrong with a Manager.

ManagerError            a read failed on the way, or its answer could not be used
├── Unreachable         nothing was sent: no Manager was found, or it failed its checks
└── Rejected            the Manager answered, and said no
    └── NotFound        it has no such thing

A write that may have been sent never raises; it ends in an `Outcome`.
"""

import msgspec
from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _

_DETAIL_LIMIT = 300


class Cause(TextChoices):
    # Those that the built-in Manager can cause do not name it, because its users have never heard of one.
    NO_ADDRESS = "no_address", _("No Manager address is set.")
    HOST_MISSING = "host_missing", _("Rabi's Host program was not found, or cannot be run.")
    HOST_FAILED = "host_failed", _("Rabi's Host reports no running Manager. Start Rabi.")
    HOST_STARTING = "host_starting", _("Rabi is starting.")
    HOST_SLOW = "host_slow", _("Rabi's Host did not report its status in time.")
    HOST_GARBLED = "host_garbled", _("Rabi's Host printed no usable Manager address.")
    NO_CONNECTION = "no_connection", _("Nothing accepts a connection at the Manager's address. Is it running?")
    BROKEN_CONNECTION = "broken_connection", _("The connection to the Manager broke before its answer was complete.")
    TIMEOUT = "timeout", _("No answer came in time.")
    REDIRECT = "redirect", _("The Manager's address answers with a redirect, which is never followed.")
    NOT_JSON = "not_json", _("The answer is a web page or cut-off text, not JSON.")
    TOO_LARGE = "too_large", _("The Manager's answer is larger than the limit.")
    COMPRESSED = "compressed", _("The Manager's answer is compressed, which was not asked for.")
    BAD_SHAPE = "bad_shape", _("The Manager's answer lacks the expected fields.")
    NOT_A_MANAGER = "not_a_manager", _("What answers at this address is not a RabiRoute Manager.")
    NOT_READY = "not_ready", _("The Manager is running but not ready.")
    WRONG_IDENTITY = "wrong_identity", _("The Manager that answers is not the one that Rabi's Host named.")
    RESTARTED = "restarted", _("The Manager restarted in the middle of the operation.")
    OTHER_MANAGER = "other_manager", _("Another Manager answers now than the one this page was drawn from.")
    REJECTED = "rejected", _("The request was answered with an error.")
    CONFLICT = "conflict", _("The plan changed in the meantime.")
    BAD_ID = "bad_id", _("This id cannot be part of an address.")
    NO_EVENTS = "no_events", _("The Manager offers no event stream.")
    PAGE_BUDGET = "page_budget", _("There are more plans than the page budget holds. Raise it in the settings.")
    SCAN_BUDGET = "scan_budget", _("Reading all plans took longer than the scan budget.")
    CURSOR_LOOP = "cursor_loop", _("The Manager keeps returning the same page of plans.")
    LIST_MOVED = "list_moved", _("Some plans were missing from the Manager's list while it was read.")
    INTERRUPTED = "interrupted", _("rabisite stopped before an answer came.")
    NOT_THE_USER = "not_the_user", _("Only the user decides and answers. Write as the author agent.")


class Problem(msgspec.Struct, frozen=True):
    """A failure as data, so that it can be stored and later shown in the reader's language."""

    cause: Cause
    detail: str = ""

    def __str__(self) -> str:
        message = str(self.cause.label)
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
