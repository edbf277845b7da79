"""The live notices that this room publishes."""

from rabisite.runtime.live import Topic
from rabisite.sessions import topics as of_hosts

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

# Rules, receipts or the stop-all switch changed.
RECEIPTS: Topic = ("receipts",)
# Rules, the switch or a stall changed, so that any plan may be eligible now.
RELEASED: Topic = ("advance-released",)

# A task was made, or has moved on.
TASKS: Topic = ("tasks",)

# The archive queue has work.
ARCHIVE_DUE: Topic = ("archive",)

ANY_RECHECK: Topic = ("cue",)
ANY_DETAIL: Topic = ("detail",)
ANY_PLAN: Topic = ("plan",)
ANY_CATALOGUE: Topic = ("catalogue",)

# Pages show a session's plans and its state together, so both kinds of change use one notice.
HOSTS, ANY_SESSION, session = of_hosts.HOSTS, of_hosts.ANY_SESSION, of_hosts.session


def plan(role_id: str, plan_id: str) -> Topic:
    """The plan itself changed, appeared or went."""
    return ("plan", role_id, plan_id)


def detail(role_id: str, plan_id: str) -> Topic:
    """Something that only the plan's panel shows changed."""
    return ("detail", role_id, plan_id)


def recheck(role_id: str, plan_id: str) -> Topic:
    """Something beside the plan itself, such as feedback, may have made a rule apply to it."""
    return ("cue", role_id, plan_id)


def catalogue(role_id: str, status_key: str) -> Topic:
    return ("catalogue", role_id, status_key)


def command(task_id: int) -> Topic:
    """A set-up or a check of that task has printed something."""
    return ("command", str(task_id))
