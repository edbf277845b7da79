"""A whole set of rules being edited: from the dialog's form or from JSON, and back."""

import copy
import json
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

import msgspec
from django import forms
from django.db import transaction
from django.http import QueryDict
from django.utils.translation import gettext as _
from msgspec import UNSET, Meta, UnsetType

from plans import topics
from plans.advance import wording
from plans.advance.forms import POLICY_FIELDS, RULE_FIELDS, PolicyForm, RuleForm
from plans.models import Policy, Rule
from rabisite.access.models import Act
from rabisite.manager import wire
from rabisite.runtime import cleaning, live

T = TypeVar("T")
Json = dict[str, Any]

FORMAT = "rabisite-advance-rules"
RULE_LIMIT = 100
FILE_LIMIT = 1_000_000


class InvalidRules(Exception):
    """Nothing was changed. The message names the field."""


class OutdatedRules(Exception):
    pass


class _RuleJson(wire.Wire, frozen=True, forbid_unknown_fields=True):
    enabled: bool = False
    prompt: str = ""
    condition: str = "changed"
    action: str = "inspect"
    cooldown_minutes: int = 10
    max_runs_per_step: int = 3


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


class Draft:
    def __init__(self, policy: Policy, data: Mapping[str, Any] | None = None) -> None:
        self.policy, statuses = policy, policy.statuses
        self.settings = PolicyForm(data, instance=copy.copy(policy), label_suffix="")
        if data is None:
            keys = dict.fromkeys([*(key for key, each in statuses.items() if each.takes_a_rule), *policy.by_status])
            rules = [policy.by_status.get(key) or Rule(status=key) for key in keys]
        else:
            rules = [Rule() for place in range(RULE_LIMIT) if f"rule{place}-status" in data]
        self.rules = [
            RuleForm(data, instance=rule, prefix=f"rule{place}", statuses=statuses, label_suffix="")
            for place, rule in enumerate(rules)
        ]
        for form in self.rules:
            form.fields["status"].widget = forms.HiddenInput()

    @classmethod
    def of_json(cls, policy: Policy, value: Any, revision: str) -> "Draft":
        """Returns a valid draft, or raises `InvalidRules`."""
        given = _typed(value, _PolicyJson, "")
        data = _as_data(policy) | {"seen": revision}
        data |= {name: each for name in POLICY_FIELDS if (each := getattr(given, name)) is not UNSET}
        for place, (status, each) in enumerate(given.rules.items()):
            rule = msgspec.structs.asdict(_typed(each, _RuleJson, f"rules.{status[:100]}: ")) | {"status": status}
            rule |= {name: cleaning.narrow(rule[name]).lower() for name in ("condition", "action")}
            data |= {f"rule{place}-{name}": rule[name] for name in RULE_FIELDS}
        draft = cls(policy, data)
        if not draft.is_valid():
            raise InvalidRules(draft.mistakes[0])
        return draft

    @classmethod
    def of_file(cls, policy: Policy, content: bytes, revision: str) -> "Draft":
        """An import never turns automation on or off."""
        if len(content) > FILE_LIMIT:
            raise InvalidRules(_("The file is larger than 1 MB."))
        try:
            value = json.loads(content, object_pairs_hook=_without_repeats)  # It knows a BOM, and UTF-16.
            # JSON can hold half of a surrogate pair, which a database refuses.
            json.dumps(value, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            raise InvalidRules(_("The file is not valid JSON: %(error)s") % {"error": error}) from None
        if isinstance(value, dict) and "policy" in value:
            if value.get("version", 1) not in (1, "1"):
                raise InvalidRules(_("version: the file is from a later rabisite."))
            value = value["policy"]
        return cls.of_json(policy, value | {"enabled": policy.enabled} if isinstance(value, dict) else value, revision)

    def is_valid(self) -> bool:
        seen = set()
        for form in self.rules:
            if form.is_valid() and form.cleaned_data["status"] in seen:
                form.add_error("status", _("This status has two rules."))
            seen.add(form.cleaned_data.get("status"))
        return self.settings.is_valid() and not any(form.errors for form in self.rules)

    @property
    def mistakes(self) -> list[str]:
        places = [("", self.settings), *((f"rules.{form['status'].value()[:100]}.", form) for form in self.rules)]
        return [f"{place}{_camel(name)}: {errors[0]}" for place, form in places for name, errors in form.errors.items()]

    def with_starters(self) -> "Draft":
        """Every empty rule that has a starter is filled in. Nothing is saved."""
        data = QueryDict(mutable=True)
        data.update(self.settings.data)
        for form in self.rules:
            starter = wording.STARTERS.get(form.known.role if form.known else "")
            if starter and not str(form["prompt"].value() or "").strip():
                values = dict(
                    zip(("prompt", "action", "condition", "enabled"), (*map(str, starter), "on"), strict=True)
                )
                data.update({form.add_prefix(name): value for name, value in values.items()})
        return Draft(self.policy, data)

    @transaction.atomic
    def save(self, who: str) -> Policy:
        if self.settings.is_outdated:
            raise OutdatedRules
        policy: Policy = self.settings.save(commit=False)
        policy.revision = int(self.settings.cleaned_data["seen"] or 0) + 1
        policy.save()
        policy.rules.all().delete()
        for form in self.rules:
            # A rule with an empty prompt is deleted. This is how users remove one.
            if form.cleaned_data["prompt"]:
                Rule.objects.create(policy=policy, **{name: form.cleaned_data[name] for name in RULE_FIELDS})
        saved = Policy.objects.prefetch_related("rules").get(pk=policy.pk)
        announce(saved, who)
        return saved


def announce(policy: Policy, who: str, kind: str = Act.Kind.RULES) -> None:
    Act.objects.create(
        who=who, kind=kind, subject=f"{policy.role_id} / {policy.path}", detail=wire.dump(as_json(policy))
    )
    live.publish_on_commit([topics.RELEASED, topics.RECEIPTS])


def as_json(policy: Policy) -> Json:
    rules = {
        status: {_camel(name): getattr(rule, name) for name in RULE_FIELDS[1:]}
        for status, rule in policy.by_status.items()
    }
    return {_camel(name): value for name, value in _as_data(policy).items()} | {"rules": rules}


def as_file(policy: Policy) -> bytes:
    return (
        json.dumps({"format": FORMAT, "version": 1, "policy": as_json(policy)}, indent=2, ensure_ascii=False).encode()
        + b"\n"
    )


def _as_data(policy: Policy) -> Json:
    data = {name: getattr(policy, name) for name in POLICY_FIELDS}
    return data | {
        name: f"{data[name]:%H:%M}" if data[name] is not None else "" for name in ("quiet_from", "quiet_until")
    }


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


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))
