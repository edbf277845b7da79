"""Who looks, and where. `recap` keeps the pages' reports of presence, and says from them what a person has seen."""

from collections.abc import Callable, Collection
from datetime import datetime, timedelta

from rabisite.access.roles import Caller
from rabisite.manager import key_of

OWNER = "owner"  # also on the host's pages, and behind the webhook
HOME = "home"

# An attended page reports every 15 s, and once more when it is left.
NEXT_REPORT = timedelta(seconds=20)

# When a person last looked at each of these places. `recap` fills it in.
last_looks: Callable[[str, Collection[str], datetime], dict[str, datetime]]


def person_named(name: str, *, is_owner: bool) -> str:
    if is_owner:
        return OWNER
    return key_of(name)


def person_of(caller: Caller) -> str:
    return person_named(caller.name, is_owner=caller.is_owner)


def at_session(session_id: str) -> str:
    return key_of("session", session_id)


def at_task(role_id: str, plan_id: str) -> str:
    return key_of("task", role_id, plan_id)
