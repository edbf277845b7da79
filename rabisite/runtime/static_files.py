"""Static files, each made small when it is first asked for. So there is no step of collecting them."""

import re
from functools import lru_cache

import rcssmin
import rjsmin
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from whitenoise.compress import Compressor
from whitenoise.middleware import WhiteNoiseMiddleware

_TEXTS = ("text/", "image/svg+xml", "application/json")
_MINIFIERS = {"text/javascript": rjsmin.jsmin, "text/css": rcssmin.cssmin}


class StaticFiles:
    def __init__(self) -> None:
        self._whitenoise = WhiteNoiseMiddleware(lambda request: None)

    def answer(self, request: HttpRequest) -> HttpResponse | None:
        found = self._whitenoise(request)
        if found is None:
            return None
        # Read here: under ASGI Django would buffer the file anyway, with a warning.
        response = HttpResponse(found.getvalue(), status=found.status_code, headers=found.headers)
        if found.file_to_stream:
            found.file_to_stream.close()
        # A first visit asks for some 50 files, and the ETag says the same.
        del response["Last-Modified"]
        if response.status_code == 200 and response.get("Content-Type", "").startswith(_TEXTS):
            _compress(request, response)
        return response


def _compress(request: HttpRequest, response: HttpResponse) -> None:
    """The ETag stays as it is, because whitenoise would not know a weak one again. These files hold no secret."""
    response["Vary"] = "Accept-Encoding"
    encoding = _encoding_for(request.headers.get("Accept-Encoding", ""))
    if encoding and response.content:
        kind = response["Content-Type"].partition(";")[0]
        response.content = _compressed(response.content, kind, encoding)
        response["Content-Encoding"] = encoding
        response["Content-Length"] = len(response.content)


def _encoding_for(accepted: str) -> str:
    """Browsers take brotli only over HTTPS and from localhost."""
    if re.search(r"\bbr\b", accepted) and Compressor().use_brotli:
        return "br"
    if re.search(r"\bgzip\b", accepted):
        return "gzip"
    return ""


@lru_cache(maxsize=512)  # By content, so a file that is edited is compressed anew.
def _compressed(content: bytes, kind: str, encoding: str) -> bytes:
    if kind in _MINIFIERS and settings.MINIFIES_STATIC_FILES:
        content = _MINIFIERS[kind](content)
    if encoding == "br":
        return bytes(Compressor.compress_brotli(content))
    return bytes(Compressor.compress_gzip(content))
