"""Reading rules from the JSON that a program sends, or that a file holds."""

import json
from typing import Annotated, Any, TypeVar

import msgspec
from django.utils.translation import gettext as _
from msgspec import UNSET, Meta, UnsetType

from plans.advance.forms import POLICY_FIELDS
from rabisite.manager import wire
from rabisite.runtime import cleaning
from rabisite.runtime.strings import Json

T = TypeVar("T")

RULE_LIMIT = 100
FILE_LIMIT = 1_000_000


class InvalidRules(Exception):
    """Nothing was changed. The message names the field."""


class _RuleJson(wire.Wire, frozen=True, forbid_unknown_fields=True):
    enabled: bool = False
    prompt: str = ""
    condition: str = "changed"
    action: str = "inspect"
    cooldown_minutes: int = 10
    max_runs_per_step: int = 3
    budget_usd: float | UnsetType | None = UNSET
    budget_tokens: int | UnsetType | None = UNSET


class _PolicyJson(wire.Wire, frozen=True, forbid_unknown_fields=True):
    """The reference plugin's shape, and more. What is left out stays as it is."""

    rules: Annotated[dict[str, Any], Meta(max_length=RULE_LIMIT)]
    enabled: bool | UnsetType = UNSET
    events: bool | UnsetType = UNSET
    startup: bool | UnsetType = UNSET
    due: bool | UnsetType = UNSET
    dry_run: bool | UnsetType = UNSET
    daily_budget: int | UnsetType = UNSET
    quiet_from: str | UnsetType = UNSET
    quiet_until: str | UnsetType = UNSET
    time_zone: str | UnsetType = UNSET


def policy_in(content: bytes) -> Any:
    if len(content) > FILE_LIMIT:
        raise InvalidRules(_("The file is larger than 1 MB."))
    try:
        value = json.loads(content.decode("utf-8-sig"), object_pairs_hook=_without_repeats)
        # JSON can hold half of a surrogate pair, which a database refuses.
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeDecodeError:
        raise InvalidRules(_("The file is not UTF-8 text. Save it as UTF-8, and try again.")) from None
    except (ValueError, RecursionError) as error:
        raise InvalidRules(_("The file is not valid JSON: %(error)s") % {"error": error}) from None
    if not (isinstance(value, dict) and "policy" in value):
        return value
    if value.get("version", 1) not in (1, "1"):
        raise InvalidRules(_("version: the file is from a later rabisite."))
    return value["policy"]


def values_in(policy: Any) -> Json:
    """The fields that it gives, under the names that the forms have."""
    given, rules = _typed(policy, _PolicyJson, ""), {}
    for status, each in given.rules.items():
        fields = msgspec.structs.asdict(_typed(each, _RuleJson, f"rules.{status[:100]}: "))
        rule = {name: value for name, value in fields.items() if value is not UNSET}
        rule |= {name: cleaning.narrow(rule[name]).lower() for name in ("condition", "action")}
        if cleaning.trimmed(status) in rules:
            raise InvalidRules(f"rules.{status[:100]}: " + _("This status has two rules."))
        rules[cleaning.trimmed(status)] = rule
    return {name: each for name in POLICY_FIELDS if (each := getattr(given, name)) is not UNSET} | {"rules": rules}


def _typed(value: Any, kind: type[T], place: str) -> T:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidRules(f"{place}{error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    found: Json = {}
    for name, value in pairs:
        if name in found:
            raise InvalidRules(_("%(name)s is given twice.") % {"name": name[:100]})
        found[name] = value
    return found
