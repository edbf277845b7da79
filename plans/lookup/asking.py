"""Which sessions are blocked by a request of their plan's, as the list of sessions counts them."""

from collections.abc import Iterable
from datetime import datetime

from plans.models import Listing, Need, PlanBinding, Snooze
from rabisite.manager import key_of
from rabisite.runtime import db, quick_sql
from rabisite.sessions.models import Session

PLAN_REQUESTS = (Need.APPROVAL, Need.QUESTION)
_SEEN_OPEN = (Session.State.IDLE, Session.State.BUSY)


def blocked_among(source: str, sessions: Iterable[Session], now: datetime) -> set[str]:
    """The ids of those whose agent does not wait itself. It is plain SQL, because every drawing of a panel asks."""
    found: set[str] = set()
    for ids in db.batches([each.session_id for each in sessions if each.state in _SEEN_OPEN]):
        bindings = quick_sql.rows_among(PlanBinding, "session_id", ids, source=source, is_task=True, is_current=True)
        session_of = {each.plan_id: each.session_id for each in bindings}
        for pks in db.batches(list(session_of)):
            listings = quick_sql.rows_among(Listing, "plan_id", pks)
            found.update(session_of[each.pk] for each in listings if _asks(each, now))
    return found


def _asks(listing: Listing, now: datetime) -> bool:
    if listing.need not in PLAN_REQUESTS:
        return False
    if not quick_sql.has_rows(Snooze, source=listing.source):
        return True
    key = key_of(listing.need, (listing.role_id, listing.plan.plan_id))
    snooze = quick_sql.first(Snooze, source=listing.source, key=key)
    if snooze is None or snooze.until <= now:
        return True
    # A snooze covers only the request that was there, as far as that is known.
    return bool(snooze.version and listing.need_version and snooze.version != key_of(listing.need_version))
