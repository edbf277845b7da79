"""A whole set of rules being edited: from the dialog's form or from JSON, and back."""

import copy
import json
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from django import forms
from django.db import transaction
from django.utils.translation import gettext as _

from plans import topics
from plans.advance import wording
from plans.advance.forms import BUDGET_FIELDS, POLICY_FIELDS, RULE_FIELDS, PolicyForm, RuleForm
from plans.advance.rules_json import RULE_LIMIT, InvalidRules, policy_in, values_in
from plans.models import Condition, Policy, Rule
from rabisite.access.models import Act
from rabisite.manager import wire
from rabisite.runtime import live, merging
from rabisite.runtime.strings import Json

FORMAT = "rabisite-advance-rules"


class OutdatedRules(Exception):
    """Nothing was changed. For a form, the draft's `edit` has the conflicts."""


class Draft:
    """A form sends `base`, and is merged with what is stored. A program sends `seen`, the revision that it read."""

    def __init__(self, policy: Policy, data: Mapping[str, Any] | None = None) -> None:
        self.policy = policy
        self.data = data if data is not None else _form_data(policy, values_of(policy))
        self.settings = PolicyForm(self.data, instance=copy.copy(policy), label_suffix="")
        self.rules: list[RuleForm] = []
        statuses = policy.statuses
        # Beside the rules, there is an empty form for each status that has none.
        for place in takewhile(lambda place: f"rule{place}-status" in self.data, range(2 * RULE_LIMIT)):
            form = RuleForm(self.data, prefix=f"rule{place}", statuses=statuses, label_suffix="")
            form.fields["status"].widget = forms.HiddenInput()
            self.rules.append(form)
        self.edit = merging.begin(values_of(policy), self.data)
        self.unsaved: list[merging.FieldDifference] = []

    @classmethod
    def of_values(cls, policy: Policy, values: Json, **hidden: str) -> "Draft":
        """Returns a valid draft, or raises `InvalidRules`."""
        draft = cls(policy, _form_data(policy, values) | hidden)
        if not draft.is_valid():
            raise InvalidRules(draft.mistakes[0])
        return draft

    @classmethod
    def of_json(cls, policy: Policy, value: Any, revision: str) -> "Draft":
        """A program that does not know of budgets must not remove them."""
        stored, given = values_of(policy), values_in(value)
        for status, rule in given["rules"].items():
            for name in BUDGET_FIELDS:
                rule.setdefault(name, stored["rules"].get(status, {}).get(name))
        return cls.of_values(policy, stored | given, seen=revision)

    def with_file(self, content: bytes) -> "Draft":
        """The form with the file's rules in place of its own. An import never turns automation on or off."""
        typed = {name: self.settings[name].value() for name in POLICY_FIELDS}
        values = typed | values_in(policy_in(content)) | {"enabled": typed["enabled"]}
        return Draft.of_values(self.policy, values, base=self.edit.base)

    def with_starters(self) -> "Draft":
        """Every empty rule that has a starter is filled in. Nothing is saved."""
        data = {name: self.data[name] for name in self.data}
        for form in self.rules:
            starter = wording.STARTERS.get(form.known.role if form.known else "")
            if starter and not str(form["prompt"].value() or "").strip():
                prompt, action, condition = starter
                values = {"prompt": str(prompt), "action": action, "condition": condition, "enabled": True}
                data |= {form.add_prefix(name): value for name, value in values.items()}
                if condition == Condition.DUE:  # Nothing else would look at a plan when its time comes.
                    data["due"] = True
        return Draft(self.policy, data)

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

    @property
    def is_outdated(self) -> bool:
        """Whether a program's revision is no longer the stored one."""
        return not self.data.get("base") and str(self._stored().revision) != (self.data.get("seen") or "0")

    def compare(self) -> None:
        """Merge a valid draft with what is stored now, and note what saving it would change."""
        rules = {form.instance.status: form.instance for form in self.rules}
        stored = values_of(self._stored())
        self.edit = merging.merge(self.data, _values(self.settings.instance, rules), stored)
        self.unsaved = merging.differences(self.edit.values, stored)
        for each in (*self.edit.conflicts, *self.unsaved):
            _put_in_words(each, self.policy)
        for form in self.rules:
            form.is_unsaved = any(each.path[1:2] == (form.instance.status,) for each in self.unsaved)

    def merged(self) -> "Draft":
        """What saving would store. Two valid edits may not be valid together, so it is checked too."""
        self.compare()
        if self.edit.is_blocked or self.is_outdated:
            raise OutdatedRules
        return Draft.of_values(self._stored(), self.edit.values)

    @transaction.atomic
    def save(self, who: str) -> Policy:
        merged = self.merged()
        policy: Policy = merged.settings.save()
        # A rule with an empty prompt is deleted. This is how users remove one.
        kept = {form.instance.status: form.cleaned_data for form in merged.rules if form.instance.prompt}
        policy.rules.exclude(status__in=kept).delete()
        for status, fields in kept.items():
            policy.rules.update_or_create(status=status, defaults=fields)
        saved = Policy.objects.prefetch_related("rules").get(pk=policy.pk)
        # An audit record's id is never used twice, not even after the rules were deleted and made again.
        saved.revision = max(saved.revision + 1, _record(saved, who, Act.Kind.RULES).pk)
        saved.save(update_fields=["revision"])
        return saved

    def _stored(self) -> Policy:
        same = {name: getattr(self.policy, name) for name in ("source", "role_id", "workspace")}
        return Policy.objects.filter(**same).first() or self.policy


@transaction.atomic
def delete(policy: Policy, who: str) -> None:
    _record(policy, who, Act.Kind.RULES_DELETED)
    policy.delete()


def values_of(policy: Policy) -> Json:
    return _values(policy, policy.by_status)


def as_json(policy: Policy) -> Json:
    rules = {
        status: {_camel(name): value for name, value in _fields_of(rule).items() if value is not None}
        for status, rule in policy.by_status.items()
    }
    return {_camel(name): value for name, value in _as_data(policy).items()} | {"rules": rules}


def as_file(policy: Policy) -> bytes:
    return (
        json.dumps({"format": FORMAT, "version": 1, "policy": as_json(policy)}, indent=2, ensure_ascii=False).encode()
        + b"\n"
    )


def _record(policy: Policy, who: str, kind: str) -> Act:
    live.publish_on_commit([topics.RELEASED, topics.RECEIPTS])
    subject = f"{policy.role_id} / {policy.path}"
    return Act.objects.create(who=who, kind=kind, subject=subject, detail=wire.dump(as_json(policy)))


def _values(policy: Policy, rules: Mapping[str, Rule]) -> Json:
    return _as_data(policy) | {"rules": {status: _fields_of(rule) for status, rule in rules.items() if rule.prompt}}


def _fields_of(rule: Rule) -> Json:
    return {name: getattr(rule, name) for name in RULE_FIELDS[1:]}


def _form_data(policy: Policy, values: Json) -> Json:
    empty = {key: _fields_of(Rule()) for key, status in policy.statuses.items() if status.takes_a_rule}
    data = {name: values[name] for name in POLICY_FIELDS}
    for place, (status, rule) in enumerate((empty | values["rules"]).items()):
        data |= {f"rule{place}-{name}": value for name, value in (rule | {"status": status}).items()}
    return data


def _put_in_words(difference: merging.FieldDifference, policy: Policy) -> None:
    path = difference.path
    if path[0] != "rules":
        difference.label = str(PolicyForm.base_fields[path[0]].label)
        return
    status = policy.statuses.get(path[1])
    difference.label = status.name if status else path[1]
    if len(path) == 2:  # One side has no such rule.
        difference.mine, difference.theirs = (side and side["prompt"] for side in (difference.mine, difference.theirs))
        return
    field = RuleForm.base_fields[path[2]]
    difference.label += f" · {field.label}"
    if words := dict(getattr(field, "choices", ())):
        difference.mine, difference.theirs = words[difference.mine], words[difference.theirs]


def _as_data(policy: Policy) -> Json:
    data = {name: getattr(policy, name) for name in POLICY_FIELDS}
    return data | {
        name: f"{data[name]:%H:%M}" if data[name] is not None else "" for name in ("quiet_from", "quiet_until")
    }


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))
