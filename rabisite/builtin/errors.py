class Refusal(Exception):
    """A request that changes nothing. The message tells an agent how to put it right."""

    status, reason = 400, "invalid_request"

    def __init__(self, message: str, for_people: object = "") -> None:
        super().__init__(message)
        self.for_people = str(for_people) or message  # without the names of the API's fields


class Missing(Refusal):
    status, reason = 404, "not_found"


class TooLarge(Refusal):
    status, reason = 413, "too_large"


class Stale(Refusal):
    status, reason = 412, "revision_conflict"


class KeyReused(Refusal):
    status, reason = 409, "idempotency_conflict"


class Exists(Refusal):
    status, reason = 409, "already_exists"


class OtherRun(Refusal):
    status, reason = 409, "generation_mismatch"
