"""Which proxy a request goes through. Usable without Django.

httpx can read the environment itself, but then one entry that it cannot parse, such as `[::1]` in NO_PROXY,
fails every request.
"""

from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx


def proxy_for(url: str) -> str | None:
    """It may look the host up, so call it from a thread."""
    parts, known = urlsplit(url), getproxies()
    proxy = known.get(parts.scheme) or known.get("all")
    is_local = parts.hostname in ("localhost", "::1") or (parts.hostname or "").startswith("127.")
    if not proxy or is_local or proxy_bypass(parts.netloc) or proxy_bypass(parts.hostname or ""):
        return None
    scheme, _, rest = proxy.strip().rpartition("://")
    scheme = scheme.lower() or "http"
    return f"{'socks5' if scheme == 'socks' else scheme}://{rest}"  # GNOME's settings write socks://.


def new_client(url: str, **options: object) -> httpx.AsyncClient:
    try:
        return httpx.AsyncClient(proxy=proxy_for(url), trust_env=False, **options)  # type: ignore[arg-type]
    except (ValueError, httpx.InvalidURL):  # Its message would quote the proxy's password.
        raise httpx.ProxyError("The proxy in the environment is not an HTTP or SOCKS5 address.") from None
