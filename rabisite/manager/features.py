"""What each kind of Manager has, so that nobody else need know which kind it is."""

from enum import Enum, auto


class Feature(Enum):
    FREE_PLANS = auto()  # A plan needs only a title, and takes statuses in English.
    FREE_FEEDBACK = auto()  # Feedback needs no ETag: a decision is checked against the request that its id names.
    PLAIN_REFUSALS = auto()  # It words the refusal of a person's edit for them, and in their language.
    STEP_STATUSES = auto()
    ETAGS = auto()
    HELP = auto()
    DISCOVERY = auto()  # Its routes are looked up in steps, since its whole help is too long to read.
    RESOURCE_RECORDS = auto()
    FILE_BATCHES = auto()  # The limits on files hold for one upload, and not for the whole plan.
    SEND = auto()
    SEND_CAPABILITIES = auto()
    FORMAL_REPLIES = auto()
    MEMORIES = auto()
    DEVICES = auto()
    PET = auto()
    ADVANCEMENT = auto()


_RABI = {Feature.SEND, Feature.FORMAL_REPLIES, Feature.MEMORIES}
_NEWER_ONLY = {Feature.DISCOVERY, Feature.SEND_CAPABILITIES, Feature.DEVICES, Feature.PET, Feature.ADVANCEMENT}
_MODERN = {Feature.ETAGS, Feature.RESOURCE_RECORDS, Feature.FILE_BATCHES}

OLDER = frozenset({*_RABI, Feature.STEP_STATUSES})
NEWER = frozenset({*_RABI, *_MODERN, *_NEWER_ONLY})
BUILTIN = frozenset({*_MODERN, Feature.HELP, Feature.FREE_PLANS, Feature.FREE_FEEDBACK, Feature.PLAIN_REFUSALS})
