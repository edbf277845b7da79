"""A site on another machine, as `--url` and `--token` name it."""

import asyncio
from dataclasses import dataclass, replace
from typing import Annotated

import httpx
import msgspec
from django.core.exceptions import ValidationError

from rabisite.clients import proofs, site_access, site_client
from rabisite.runtime import cleaning
from rabisite.runtime.datadir import StartError

_SECONDS = 15
_COMMAND = "`rabisite token NAME --role agent`"
_TRADED = (
    "The token that you gave can approve plans, so an agent's token was installed in its place. "
    "Revoking yours ends both. Keep yours out of the agent's reach, RABISITE_TOKEN included."
)


class _Traded(msgspec.Struct, frozen=True):
    token: Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9_-]+\Z")]


@dataclass(frozen=True)
class Site:
    origin: str
    token: str
    remark: str = ""  # what the user should be told about the token


def checked(url: str | None, token: str | None) -> Site | None:
    """None for this machine's own site. Nothing is installed for one that would not let it in."""
    if not (url or token):
        return None
    try:
        site = Site(cleaning.origin(url or ""), cleaning.narrow(cleaning.path(token or "")))
    except ValidationError as error:
        raise StartError(f"--url: {error.messages[0]}") from None
    if not (site.origin and site.token.isascii() and site.token.isprintable() and site.token):
        raise StartError(f"Give --url together with --token, which {_COMMAND} prints on that site's machine.")
    try:
        return asyncio.run(_with_agents_token(site))
    except proofs.Stranger:
        raise StartError(f"{site.origin} does not know this token. Use one from {_COMMAND} there.") from None
    except httpx.HTTPError as error:
        raise StartError(f"{site.origin} cannot be reached ({error}).") from None


async def _with_agents_token(site: Site) -> Site:
    """The agent can read the token that is installed, so that one must not be able to decide."""
    async with site_client.opened(site.origin, site.token, _SECONDS) as client:
        answer = await client.post(site_access.TRADE)
    _check_status(site, answer)
    try:
        token = msgspec.json.decode(answer.content, type=_Traded).token
    except msgspec.DecodeError:
        raise StartError(f"{site.origin} does not answer as rabisite does.") from None
    if token == site.token:
        return site
    return replace(site, token=token, remark=_TRADED)


def _check_status(site: Site, answer: httpx.Response) -> None:
    if answer.status_code != 200:
        raise StartError(
            f"{site.origin} answers with HTTP {answer.status_code}. The token must be an agent's there, "
            f"from {_COMMAND}, or else an operator's."
        )
