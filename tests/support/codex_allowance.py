"""An account with usage windows, in front of the scripted model of the real Codex."""

import time

from tests.support.wire_server import Response

_FIVE_HOURS, _WEEK = 300, 10_080


class Allowance:
    """Every answer of a turn gets the windows' headers. After `use_up`, turns are refused until the reset."""

    def __init__(self, codex, five_hours=42, week=7):
        self.five_hours, self.week = five_hours, week  # per cent
        self.refused = []  # These requests take nothing from the script, and are not among `codex.requests`.
        self._until = 0
        self._began = int(time.time())
        self._codex, self._answer = codex, codex._server.respond
        codex._server.respond = self._respond

    def use_up(self, until):
        """`until` is in seconds since 1970."""
        self._until = int(until)

    def _respond(self, request):
        if not (request.path.endswith("/responses") and request.body and self._codex._is_of_a_turn(request.body)):
            return self._answer(request)
        if time.time() < self._until:
            self.refused.append(request.body)
            error = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": self._until}
            return Response({"error": error}, 429, self._headers(100, self._until))
        response = self._answer(request)
        headers = self._headers(self.five_hours, self._began + _FIVE_HOURS * 60)
        return Response(response.body, response.status, headers | response.headers)

    def _headers(self, percent, resets_at):
        week = window("secondary", _WEEK, self.week, self._began + _WEEK * 60)
        return window("primary", _FIVE_HOURS, percent, resets_at) | week


def window(slot, minutes, percent, resets_at, limit="codex"):
    values = {"used-percent": percent, "window-minutes": minutes, "reset-at": resets_at}
    return {f"x-{limit}-{slot}-{name}": str(value) for name, value in values.items()}
