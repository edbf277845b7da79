"""Whether a terminal of Claude Code's will continue by itself after a usage limit. Pure.

That depends on a setting, on how far off the reset is, on its earlier tries and on the keys
pressed since. It notes each change of mind in its transcript, so none of that is worked out here.
"""

import re
from collections.abc import Iterable

from rabisite.agents.shared.records import content_of, text_at, text_of
from rabisite.runtime.strings import Json

PROMPT_ORIGIN = "auto-continuation"

# The second follows a long sleep, after which it waits for Enter.
_WILL_NOT = re.compile(r"Automatic continue |Usage limit has reset")
# When its own continuation meets the limit again, it waits once more without a word.
_WILL = re.compile(r"(Usage limit|Claude Code will) .*continu(e automatically|ing)", re.IGNORECASE)


def is_waiting(last_first: Iterable[Json]) -> bool:
    """Of a transcript that ends at a limit."""
    for record in last_first:
        notice = _notice_in(record)
        if _WILL_NOT.match(notice) or _ends_any_wait(record):
            return False
        if _WILL.match(notice):
            return True
    return False


def _notice_in(record: Json) -> str:
    """Words of Claude Code's own. Those of /rate-limit-options come as a command's output."""
    if record.get("type") == "system":
        return text_at(record, "content").removeprefix("<local-command-stdout>")
    before, _tag, output = text_of(content_of(record)).partition("<local-command-stdout>")
    if record.get("type") == "user" and not before:
        return output
    return ""


def _ends_any_wait(record: Json) -> bool:
    """A typed message does. One from the site leaves it waiting."""
    if record.get("isSidechain"):
        return False
    is_typed = text_at(record.get("origin"), "kind") == "human"
    return is_typed or text_at(record.get("message"), "stop_reason") == "end_turn"
