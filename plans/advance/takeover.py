"""Taking over from Rabi's own advancement: its rules come here, it is switched off, and nothing is sent again."""

import contextlib
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from plans.advance import cases, policies, receipts, verdicts
from plans.advance.drafts import Draft
from plans.advance.rules_json import InvalidRules
from plans.advance.verdicts import Case, PlannedSend
from plans.cache import details
from plans.models import Policy, Receipt, Trigger
from rabisite import manager
from rabisite.manager import Api, ManagerError
from rabisite.runtime import db

# Rabi checks "already sent" before these reasons, so each of them proves that it has not sent.
_NOT_SENT_YET = ("cooldown", "step_limit", "session_running", "session_unavailable")
_SHARED = ("enabled", "startup", "events", "due", "rules")
_SHARED_OF_A_RULE = ("enabled", "prompt", "action", "condition", "cooldownMinutes", "maxRunsPerStep")


async def take_over(policy: Policy, revision: str, who: str) -> None:
    """Rabi is switched off first: if a later step fails, it is safer that neither sends than both."""
    try:
        api = await manager.open_api(policy.source, to_write=True)
        theirs = await policies.ask_rabi(api, policy)
        if not (theirs and policy.rabi_advances):
            raise InvalidRules(_("Rabi's own advancement is off already."))
        draft = await db.read(_draft, policy, theirs["policy"], revision)
        changes = await _present_changes(api, policy, draft)
        outcome = await api.set_advancement(
            policy.role_id, policy.workspace, theirs["policy"] | {"enabled": False}, theirs.get("revision")
        )
        await policies.ask_rabi(api.renewed(), policy)
    except ManagerError as error:
        raise InvalidRules(str(error.problem)) from None
    if policy.rabi_advances:
        raise InvalidRules(
            _("Rabi's advancement is still on, so nothing was changed here.") + f" {outcome.problem or ''}"
        )
    unsent: set[str] = set()
    with contextlib.suppress(ManagerError):  # Then every present change counts as sent.
        session_ids = sorted({case.session_id for case, _change in changes})
        verdicts_there = await api.renewed().advancement_verdicts(policy.role_id, policy.workspace, session_ids)
        unsent = {plan_id for plan_id, reason in verdicts_there.items() if reason in ("", *_NOT_SENT_YET)}
    await db.write(_store, draft, [each for each in changes if each[0].key.plan_id not in unsent], who)


def _draft(policy: Policy, theirs: dict[str, Any], revision: str) -> Draft:
    shared = {name: theirs[name] for name in _SHARED if name in theirs}
    if isinstance(rules := shared.setdefault("rules", {}), dict):
        shared["rules"] = {status: _shared_part(rule, policy, status) for status, rule in rules.items()}
    draft = Draft.of_json(policy, shared, revision)
    if draft.is_outdated:
        raise InvalidRules(_("Someone else has saved these rules in the meantime."))
    return draft


def _shared_part(rule: Any, policy: Policy, status: str) -> Any:
    """Rabi allows a rule without a prompt, or at an approval. Such rules are imported switched off."""
    if not isinstance(rule, dict):
        return rule
    known = policy.statuses.get(status)
    can_be_used = str(rule.get("prompt", "")).strip() and (known is None or known.takes_a_rule)
    return {name: rule[name] for name in _SHARED_OF_A_RULE if name in rule} | (
        {} if can_be_used else {"enabled": False}
    )


async def _present_changes(api: Api, policy: Policy, draft: Draft) -> list[tuple[Case, PlannedSend]]:
    rules = {form.instance.status: form.instance for form in draft.rules if form.instance.enabled}
    pks: list[int] = await db.read(list, cases.listings(policy).filter(status__in=rules).values_list("pk", flat=True))
    found = []
    for pk in pks:
        for stale in await db.read(cases.load, policy, [pk], timezone.now()):
            await details.read(api.renewed(), stale.key)
        for case in await db.read(cases.load, policy, [pk], timezone.now(), True):
            rule = rules.get(case.summary.status_key)
            if rule and isinstance(change := verdicts.change_of(case, policy, rule, timezone.now()), PlannedSend):
                found.append((case, change))
    return found


@transaction.atomic
def _store(draft: Draft, sent: list[tuple[Case, PlannedSend]], who: str) -> None:
    policy, rows = draft.save(who), []
    for case, change in sent:
        receipt = receipts.draft(case, change, policy, Trigger.MANUAL, timezone.now())
        receipt.kind = Receipt.Kind.INHERITED
        receipt.is_dry, receipt.prompt = False, ""
        rows.append(receipt)
    Receipt.objects.bulk_create(rows, ignore_conflicts=True)
