"""How a program knows the site. While that is down, any other program can take its port.

The caller sends a fresh nonce, signed with its token's digest. Only the site has that digest too, and signs the nonce
in turn. The token and all else follow on the same connection. `bridge/host/proof.js` does the same for DSH.
"""

import hashlib
import hmac
import os

PATH = "/agent/proof"
CALLER, SITE = "caller", "site"


class Stranger(ConnectionError):
    """What answers does not know the token. It has been sent nothing."""


class Challenge:
    def __init__(self, origin: str, token: str) -> None:
        self._origin = origin
        self._digest = hashlib.sha256(token.encode()).hexdigest()
        self._nonce = os.urandom(16).hex()

    @property
    def path(self) -> str:
        claim = signature(self._digest, CALLER, self._nonce, self._origin)
        return f"{PATH}?nonce={self._nonce}&claim={claim}&origin={self._origin}"

    def check(self, answer: bytes) -> None:
        if not hmac.compare_digest(answer, signature(self._digest, SITE, self._nonce, self._origin).encode()):
            raise Stranger


def is_needed_for(origin: str) -> bool:
    """Over HTTPS, the site's certificate is its proof."""
    return not origin.startswith("https:")


def signature(digest: str, signer: str, nonce: str, origin: str) -> str:
    return hmac.digest(digest.encode(), f"{signer} {nonce} {origin}".encode(), "sha256").hex()
