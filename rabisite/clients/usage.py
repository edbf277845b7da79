"""`rabisite usage`, answered by the running site. Loading Django would take most of a second."""

import json
import os

from rabisite.clients import posting, site_access

_SECONDS = 600  # The site may be reading a long history for the first time.


def from_the_site(arguments: list[str]) -> str | None:
    """None if the site does not answer, or the arguments are not plain. The full command then takes over."""
    words = [each for each in arguments if each != "--json"]
    flags = dict(zip(words[::2], words[1::2], strict=False))
    if len(words) != 2 * len(flags) or flags.keys() - {"--by", "--data-dir"}:
        return None
    if os.environ.keys() & {"RABISITE_BY", "RABISITE_JSON"}:
        return None
    asked = {"by": flags.get("--by", "session"), "asJson": "--json" in arguments}
    try:
        site = site_access.site(flags.get("--data-dir", ""))
        _headers, body = posting.post(*site, site_access.USAGE, json.dumps(asked).encode(), _SECONDS)
        return str(json.loads(body.decode())["text"])
    except (OSError, ValueError, LookupError):
        return None
