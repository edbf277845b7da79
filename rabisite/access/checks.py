"""`manage.py check --deploy`, for what the guard does in place of Django's own middleware."""

from typing import Any

from django.core import checks

from rabisite.access.policy import Exposure
from rabisite.runtime import address


@checks.register(checks.Tags.security, deploy=True)
def uses_tls(**unused: Any) -> list[checks.Warning]:
    exposure = Exposure.from_environment()
    is_open = exposure.public_origin or not address.is_loopback(exposure.host)
    if not is_open or exposure.public_origin.startswith("https"):
        return []
    hint = "Put it behind a TLS proxy, and give its https address as RABISITE_PUBLIC_URL."
    return [checks.Warning("Passwords and cookies would cross the network unencrypted.", hint, id="access.W001")]
