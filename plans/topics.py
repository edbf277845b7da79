"""The live notices that this room publishes."""

from collections.abc import Collection

from rabisite.host import topics as of_hosts
from rabisite.runtime.live import Topic

# The connection, a scan's completeness or the personas changed: anything on a page may differ.
STATE: Topic = ("state",)
# The Manager's stream opened, or a change came that could not be placed, and the cache has caught up.
READY: Topic = ("ready",)
# Someone is looking. The process that follows the Manager listens.
WANTED: Topic = ("wanted",)

# Someone is looking at a list, which needs details that summaries lack.
LISTS_SHOWN: Topic = ("lists-shown",)
# A list shows something new that no change of a plan announces: progress, an answer or a snooze.
LISTING: Topic = ("listing",)

ANY_DETAIL: Topic = ("detail",)
ANY_PLAN: Topic = ("plan",)
ANY_CATALOGUE: Topic = ("catalogue",)

# A page shows a session whole, so a change of its plans and one in its host share a notice.
HOSTS, ANY_SESSION, session = of_hosts.HOSTS, of_hosts.ANY_SESSION, of_hosts.session

_FEW = 400


def plan(role_id: str, plan_id: str) -> Topic:
    """The plan itself changed, appeared or went."""
    return ("plan", role_id, plan_id)


def detail(role_id: str, plan_id: str) -> Topic:
    """Something that only the plan's panel shows changed."""
    return ("detail", role_id, plan_id)


def catalogue(role_id: str, status_key: str) -> Topic:
    return ("catalogue", role_id, status_key)


def sessions_named(changes: Collection[Topic]) -> set[str] | None:
    """The sessions that these notices are about, or None if it is simpler to take all as changed."""
    is_few = len(changes) <= _FEW and all(topic[:1] == ANY_SESSION for topic in changes)
    return {topic[1] for topic in changes} if is_few else None
