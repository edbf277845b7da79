"""Cleaning of values as people type or paste them."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u202a\u202c"))
_HOST = re.compile(r"[a-z0-9_]([a-z0-9_.-]*[a-z0-9_])?|[0-9a-f:.]*:[0-9a-f:.]*")
_DEFAULT_PORTS = {"http": 80, "https": 443}


def trimmed(text: str) -> str:
    """Without the surrounding spaces and the invisible marks that copying brings along."""
    return text.translate(_INVISIBLE).strip()


def identifier(text: str) -> str:
    """An id from a query or a form. Ids are compared exactly, so only surrounding junk is removed."""
    return trimmed(text.replace("\0", ""))


def narrow(text: str) -> str:
    """Trimmed, with the full-width forms that a Chinese keyboard types turned into ASCII."""
    return unicodedata.normalize("NFKC", trimmed(text)).replace("。", ".").strip()


def path(text: str) -> str:
    """A file path, without the quotes that Windows' "Copy as path" puts around it."""
    text = trimmed(text)
    if len(text) > 1 and text[0] + text[-1] in ('""', "''", "“”"):
        return text[1:-1].strip()
    return text


def address(text: str) -> str:
    """Without the spaces that get typed around its punctuation. A space inside a word is a mistake."""
    text = re.sub(r" ?([:/.]) ?", r"\1", " ".join(narrow(path(text)).split()))
    if " " in text:
        raise ValidationError(_("An address has no spaces in it."))
    return text


@lru_cache(maxsize=64)  # A setting is parsed each time that it is read.
def origin(text: str) -> str:
    """`scheme://host[:port]`. The messages never repeat the input, which may hold a password."""
    text = address(text)
    if not text:
        return ""
    unreadable = ValidationError(_("This is not an address. It should look like http://127.0.0.1:8790."))
    try:
        parts = urlsplit(text if "://" in text else f"http://{text}")
        if "@" in parts.netloc:
            raise ValidationError(_("The address must not contain a user name or password."))
        port = parts.port
        host = (parts.hostname or "").encode("idna").decode()
    except ValueError:
        raise unreadable from None
    if parts.scheme not in _DEFAULT_PORTS:
        raise ValidationError(_("The address must start with http:// or https://."))
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise ValidationError(_("The address must not have a path, query or fragment: end it after the port."))
    if not _HOST.fullmatch(host) or port == 0:
        raise unreadable
    return join_origin(parts.scheme, host, port)


def join_origin(scheme: str, host: str, port: int | None) -> str:
    host = f"[{host}]" if ":" in host else host
    return f"{scheme}://{host}" if port in (None, _DEFAULT_PORTS[scheme]) else f"{scheme}://{host}:{port}"


def origins(text: str) -> str:
    """Several origins, however they were separated, as one space-separated text."""
    found = [origin(part) for part in re.split(r"[\s,;、]+", narrow(text)) if part]
    return " ".join(dict.fromkeys(found))


def lines(text: str) -> str:
    """Trimmed text with one kind of line break."""
    return text.replace("\r\n", "\n").replace("\r", "\n").removeprefix("\ufeff").strip()


def prose(posted: Mapping[str, Any], name: str) -> str:
    """What was typed into a form's text box, without the NUL that a database would refuse."""
    return lines(posted.get(name, "").replace("\0", ""))


def incomplete_form() -> ValidationError:
    return ValidationError(_("The form is incomplete. Reload the page and try again."))


def words_of(text: str) -> list[str]:
    """Split a text into search words, ignoring letter case and full-width forms."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).split()
