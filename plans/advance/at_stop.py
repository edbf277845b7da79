"""Advancement of a session that can be given a prompt only at the moment when it stops.

That includes a headless run, which its own to-dos must not keep going. So only plans are looked at here.
"""

from collections.abc import Collection

from plans.advance import automation, cases, sending, settling
from plans.advance.reasons import Reason
from plans.models import PlanBinding, Policy, Trigger
from rabisite.runtime import db
from rabisite.sessions.models import Session


async def advance(session: Session) -> None:
    """Close the receipt of the turn that has just ended, and send at most one prompt."""
    await settling.run_once(session.session_id)
    for policy, plan_id in await db.read(_candidates, session, (None, Reason.UNREAD, Reason.RABI, Reason.UNCOUNTED)):
        if (await sending.send(policy, plan_id, Trigger.STOP)).state != "skipped":
            return


def has_prompt(session: Session) -> bool:
    """Whether a rule would send one if the session stopped now."""
    return any(not policy.dry_run for policy, _ in _candidates(session, (None,)))


def _candidates(session: Session, reasons: Collection[Reason | None]) -> list[tuple[Policy, str]]:
    found = []
    for policy in (each for each in automation.enabled() if each.events and session.workspace in each.places):
        bound = PlanBinding.objects.filter(source=policy.source, session_id=session.session_id, is_task=True)
        pks = list(bound.filter(plan__role_id=policy.role_id, is_current=True).values_list("plan_id", flat=True))
        judged = cases.judged(policy, Trigger.STOP, pks[: cases.PAGE_SIZE])
        found += [(policy, each.case.key.plan_id) for each in judged if each.verdict.reason in reasons]
    return found
