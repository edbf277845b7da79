"""The site shows that it knows a token, before the token's holder sends it. `clients/proofs.py` is the other half."""

import hmac
from collections.abc import Callable, Iterable

from django.http import HttpRequest, HttpResponse

from rabisite.access import callers, policy
from rabisite.access.models import Token
from rabisite.clients import proofs
from rabisite.runtime import address, db, replies

_more_digests: list[Callable[[], Iterable[str]]] = []


def add_installed_tokens(digests: Callable[[], Iterable[str]]) -> None:
    """Let a higher room name the digests of tokens that it has installed on this machine. It may read the database."""
    _more_digests.append(digests)


async def prove(request: HttpRequest) -> HttpResponse:
    nonce, origin, claim = (request.GET.get(name, "") for name in ("nonce", "origin", "claim"))

    def claimed_among(digests: Iterable[str]) -> str:
        for digest in filter(None, digests):
            if hmac.compare_digest(proofs.signature(digest, proofs.CALLER, nonce, origin).encode(), claim.encode()):
                return digest
        return ""

    found = claimed_among([callers.digest_of(policy.page_token())])
    # A program on another port could otherwise pass the question on to this site, and then pose as it.
    if not found and origin == address.own():
        found = claimed_among(map(callers.digest_of, (policy.agent_token(), policy.command_token())))
        found = found or claimed_among(await db.read(_installed_here))
    found = found or claimed_among(await db.read(_given_out))
    if not found:
        return replies.failure(403, "This site does not know that token.")
    return HttpResponse(proofs.signature(found, proofs.SITE, nonce, origin), content_type="text/plain")


def _installed_here() -> list[str]:
    return [digest for digests in _more_digests for digest in digests()]


def _given_out() -> list[str]:
    """Their holders may come through a tunnel, whose address the site does not know."""
    return [digest for pair in Token.objects.values_list("digest", "agent_digest") for digest in pair]
