"""A subscription's usage windows, as Claude Code's API reports them and holds an account to them."""

import math
import time

from tests.support.wire_server import Response

_PREFIX = "anthropic-ratelimit-unified-"
_REFUSAL = {"type": "error", "error": {"type": "rate_limit_error", "message": "Rate limited."}}


def refusal(**headers):
    """A plain 429, unless it is given the ends of headers' names, with `_` for `-`."""
    return Response(_REFUSAL, 429, {"x-should-retry": "false"} | _named(headers))


class Allowance:
    """Make it before the agent starts, since Claude Code heeds these headers only when it is signed in.

    A request that it refuses reaches neither the agent's `requests` nor its `answers`.
    """

    def __init__(self, claude):
        del claude.env["ANTHROPIC_API_KEY"]
        claude.env["CLAUDE_CODE_OAUTH_TOKEN"] = "scripted"
        claude.gate = self._pass
        now = int(time.time())
        # Each window's share that is used, and its reset.
        self.windows = {"5h": (0.42, now + 3 * 3600), "7d": (0.1, now + 4 * 24 * 3600)}
        self.refused = []  # the bodies of requests
        self._until, self._claim = 0, ""

    def use_up(self, seconds, claim="five_hour"):
        """Refuse every request for so long. Returns the reset, in Unix seconds."""
        self._until, self._claim = math.ceil(time.time() + seconds), claim
        return self._until

    def _pass(self, request, answer):
        if time.time() < self._until:
            self.refused.append(request.body)
            return refusal(status="rejected", reset=self._until, representative_claim=self._claim)
        headers = {"status": "allowed", "reset": self.windows["5h"][1], "representative_claim": "five_hour"}
        for name, (share, reset) in self.windows.items():
            headers |= {f"{name}_utilization": share, f"{name}_reset": reset}
        response = answer()
        if response.status == 200:
            response.headers |= _named(headers)
        return response


def _named(headers):
    return {_PREFIX + name.replace("_", "-"): str(value) for name, value in headers.items()}
