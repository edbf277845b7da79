"""How a request changed between the user's seeing it and answering. Pure."""

from dataclasses import dataclass
from typing import Any

import msgspec
from django.utils.translation import gettext_lazy as _

from rabisite.manager import wire
from rabisite.manager.decisions import Ask
from rabisite.runtime import strings

_FIELDS = {
    "request": _("Request"),
    "recommendation": _("Recommendation"),
    "reason": _("Reason"),
    "alternatives": _("Alternatives"),
    "files": _("Files"),
    "commands": _("Commands"),
    "changes": _("Outside changes"),
    "validation": _("Validation"),
    "rollback": _("Rollback"),
    "out_of_scope": _("Out of scope"),
    "approver": _("Approver"),
    "requested_at": _("Asked"),
}


@dataclass(frozen=True)
class Difference:
    what: str
    before: str
    after: str


def between(seen: Ask, now: Ask) -> list[Difference]:
    pairs: list[tuple[Any, Any, Any]] = [
        (_("Step"), seen.step_title, now.step_title),
        (_("Detail"), seen.step_detail, now.step_detail),
    ]
    before, after = seen.request or wire.ApprovalRequest(), now.request or wire.ApprovalRequest()
    pairs += [(label, getattr(before, name), getattr(after, name)) for name, label in _FIELDS.items()]
    pairs.append((_("Questions"), seen.questions, now.questions))
    return [Difference(str(label), _plain(old), _plain(new)) for label, old, new in pairs if old != new]


def _plain(value: Any) -> str:
    items = value if isinstance(value, tuple) else (value,)
    texts = (strings.within(msgspec.to_builtins(item), lambda key: key in ("id", "askedAt")) for item in items)
    return "\n".join(" · ".join(each) for each in texts)
