"""The decisions of the guard, as pure functions of a request's headers."""

import ipaddress
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass

from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from rabisite.runtime import address, cleaning
from rabisite.runtime.options import Option

# The Manager client sends this header, and only the built-in Manager's routes accept it.
MARK_HEADER = "X-Rabisite-Client"
AGENT_MARK = "agent"  # its value on a request that a model made
PERSON_MARK = "person"  # and on a write from the editor, which counts only within the process

# Its consumer checks a token of its own.
BRIDGE_PATH = "/ws/bridge/"
# The one route under /api/ that is not a Manager's.
RECAP_PATH = "/api/dsh-session-recap"

MIB = 1024 * 1024
BODY_LIMIT = 1 * MIB
UPLOAD_LIMIT = 36 * MIB  # 25 MiB of files, as base64
RECORDING_PATH, RECORDING_LIMIT = "/rabiroute/speech/asr", 3 * MIB  # 2 MiB of audio, as base64

FRAME_ORIGINS = Option(
    "frame_origins",
    "http://127.0.0.1:3080 http://localhost:3080",
    cleaning.origins,
    _("Sites that may embed rabisite"),
    _("Separated by spaces. A host that has the bridge needs no entry."),
    owner_only=True,
)

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::\d{1,5})?")

_host_origins: tuple[str, ...] = ()


def allow_framing(origins: Iterable[str]) -> None:
    """Name the addresses that bridged hosts report. They may frame the site, like those in the setting."""
    global _host_origins
    _host_origins = tuple(origins)


def frame_origins() -> str:
    return " ".join(dict.fromkeys([*FRAME_ORIGINS.get().split(), *_host_origins]))


@dataclass(frozen=True)
class Exposure:
    """How far the site was opened when it was started."""

    host: str = address.DEFAULT_HOST
    public_origin: str = ""

    @classmethod
    def from_environment(cls) -> "Exposure":
        return cls(
            host=cleaning.narrow(os.environ.get("RABISITE_HOST", "")).lower().strip("[]") or address.DEFAULT_HOST,
            public_origin=address.public(),
        )

    def origin_of(self, host_header: str) -> str | None:
        """The site's origin under this `Host`, or None if the site has no such name."""
        authority = host_header.lower()
        if self.public_origin and authority == self.public_origin.partition("://")[2]:
            return self.public_origin
        match = _AUTHORITY.fullmatch(authority)
        if not match:
            return None
        name = match[1] or match[2]
        # DNS rebinding needs a name, so a site that listens beyond loopback may trust any bare address.
        open_to_addresses = not address.is_loopback(self.host) and _is_address(name)
        if address.is_loopback(name) or name == self.host or open_to_addresses:
            return f"http://{authority}"
        return None


def is_foreign(method: str, own_origin: str, origin: str | None, fetch_site: str | None) -> bool:
    """Whether another site's page made this request. A local program sends neither header."""
    if origin is not None and origin.lower() != own_origin:
        return True
    return method not in _SAFE_METHODS and fetch_site not in (None, "same-origin", "none")


def is_manager_path(path: str) -> bool:
    return path == "/meta" or (path.startswith("/api/") and path != RECAP_PATH)


def body_limit(path: str, content_type: str) -> int:
    if path == RECORDING_PATH:
        return RECORDING_LIMIT
    carries_files = is_manager_path(path) or content_type.lower().startswith("multipart/form-data")
    return UPLOAD_LIMIT if carries_files else BODY_LIMIT


def agent_token() -> str:
    """What hooks and the MCP server read from the data folder."""
    # Earlier releases wrote the same value to the file, so any copy of it is only an agent's token too.
    return salted_hmac("rabisite.cli", "command", algorithm="sha256").hexdigest()


def command_token() -> str:
    """What admits a command on the site's own data folder, as the owner. It is never written to a file."""
    return salted_hmac("rabisite.cli", "operator", algorithm="sha256").hexdigest()


def page_token() -> str:
    """With this an open page knows the site again after an outage. It admits nobody."""
    return salted_hmac("rabisite.pages", "proof", algorithm="sha256").hexdigest()


def content_security_policy(own_origin: str, framers: str) -> str:
    socket = own_origin.replace("http", "ws", 1)
    return (
        "default-src 'self'; img-src 'self' blob:; media-src 'self' blob:; object-src 'none'; frame-src 'self'; "
        f"connect-src 'self' {socket}; form-action 'self'; base-uri 'none'; "
        f"frame-ancestors 'self' {framers}"
    ).rstrip()


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
