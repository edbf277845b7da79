"""What each kind of Manager has, so that nobody else need know which kind it is."""

from enum import Enum, auto


class Feature(Enum):
    FREE_PLANS = auto()  # A plan needs only a title, and takes statuses in English.
    FREE_FEEDBACK = auto()  # Feedback needs no ETag: a decision is checked against the request that its id names.
    STEP_STATUSES = auto()
    ETAGS = auto()
    HELP = auto()
    RESOURCE_RECORDS = auto()
    SEND = auto()
    SEND_CAPABILITIES = auto()
    FORMAL_REPLIES = auto()
    MEMORIES = auto()
    DEVICES = auto()
    PET = auto()
    ADVANCEMENT = auto()


_RABI = {Feature.SEND, Feature.FORMAL_REPLIES, Feature.MEMORIES}
_MODERN = {Feature.ETAGS, Feature.HELP, Feature.RESOURCE_RECORDS}

OLDER = frozenset({*_RABI, Feature.STEP_STATUSES})
NEWER = frozenset({*_RABI, *_MODERN, Feature.SEND_CAPABILITIES, Feature.DEVICES, Feature.PET, Feature.ADVANCEMENT})
BUILTIN = frozenset({*_MODERN, Feature.FREE_PLANS, Feature.FREE_FEEDBACK})
