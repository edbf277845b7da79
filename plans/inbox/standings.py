"""Where sessions stand, as the list last worked that out. Opening a row then costs no second pass over everything."""

from dataclasses import dataclass

from django.utils import translation

from plans import topics
from plans.inbox.needs import Item
from rabisite.runtime import versions
from rabisite.sessions.listing import Group
from rabisite.sessions.topics import ANY_MESSAGE

# All that a session's group or a need depends on.
TOPICS = (topics.STATE, topics.HOSTS, topics.ANY_SESSION, topics.ANY_PLAN, topics.LISTING, topics.RECEIPTS, ANY_MESSAGE)
# A session in any other group cannot be relied on to tell of its plan's needs.
KNOWN = (Group.BLOCKED, Group.YOUR_TURN, Group.WORKING, Group.WAITING)


@dataclass(frozen=True)
class Standings:
    groups: dict[str, Group]  # of some sessions
    needs: list[tuple[Item, str]]  # all, snoozed or not, each with the id of the session that it belongs to

    def needs_of(self, session_id: str, plan: tuple[str, str] | None) -> list[Item]:
        return [item for item, holder in self.needs if item.subject == plan or (holder and holder == session_id)]

    def held_by(self, session_id: str) -> list[Item]:
        """Those that the session's own row tells of."""
        if self.groups[session_id] not in KNOWN:
            return []
        return [item for item in self.needs_of(session_id, None) if not item.snoozed_until]


def keep(source: str, read_at: versions.Versions | None, found: Standings) -> None:
    """`read_at` are the versions of `TOPICS` from before it was worked out."""
    versions.keep(_name(source), read_at, found)


def kept(source: str, session_id: str) -> Standings | None:
    """None if anything has changed since, or if the list did not have this session."""
    found = versions.recall(_name(source), versions.of(TOPICS))
    if isinstance(found, Standings) and session_id in found.groups:
        return found
    return None


def _name(source: str) -> tuple[object, ...]:
    return ("standings", source, translation.get_language())
