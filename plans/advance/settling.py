"""Following open receipts to their end: finding an uncertain prompt, and learning how a turn ended."""

import contextlib
from datetime import datetime, timedelta

from django.utils import timezone

from plans import config
from plans.advance import receipts, todo_lists, verdicts
from plans.cache import details
from plans.models import PlanKey, Receipt, Stall
from rabisite import manager
from rabisite.manager import ManagerError
from rabisite.runtime import db
from rabisite.sessions import catalogue, sessions, tracing
from rabisite.sessions.errors import AgentError
from rabisite.sessions.models import Message, Session

State = Receipt.State

_NEVER_TAKEN_UP = timedelta(minutes=1)


async def run_once(session_id: str = "") -> bool:
    """Follow the open receipts of one session, or of all. Returns whether any is still open."""
    rows = Receipt.objects.filter(is_open=True).select_related("message").defer("prompt").order_by()
    if session_id:
        rows = rows.filter(session_id=session_id)
    found: list[Receipt] = await db.read(list, rows)
    for receipt in found:
        with contextlib.suppress(AgentError):
            if receipt.state == State.ACCEPTED:
                await _follow_turn(receipt)
            elif receipt.message and receipt.message.is_uncertain(timezone.now()):
                await _find(receipt.message)
    return bool(found)


def release_moved() -> None:
    """End the stalls of plans that have changed. A plan that cannot be read keeps its stall."""
    for stall in Stall.objects.filter(is_holding=True):
        if _standing(stall.key) not in (None, stall.standing):
            Stall.objects.filter(pk=stall.pk).release()


async def _find(message: Message) -> None:
    await tracing.follow(message)
    if message.state == Message.State.SENDING:  # Its sender has died, and the agent cannot say what arrived.
        await db.write(message.move, Message.State.UNCERTAIN, [Message.State.SENDING])


async def _follow_turn(receipt: Receipt) -> None:
    ending = await _ending(receipt, await db.read(catalogue.find, receipt.session_id), timezone.now())
    if not ending:
        return
    standing = None
    with contextlib.suppress(ManagerError, AgentError):
        if todo_lists.session_id_in(receipt.plan_id):
            await sessions.fresh(receipt.session_id)
        else:
            await details.read(await manager.open_api(receipt.source), receipt.key)
        standing = await db.read(_standing, receipt.key)
    await db.write(receipts.close, receipt, ending, standing, timezone.now())


async def _ending(receipt: Receipt, session: Session | None, now: datetime) -> str:
    """How its turn ended, or nothing while that may still run."""
    if session is None:
        return "unknown"
    age = abs(now - receipt.created_at)
    if not session.agent.can_trace:  # All that can be known is whether the session is working.
        if age.total_seconds() < config.seconds(config.POLL_INTERVAL):
            return ""
        session = await sessions.fresh(receipt.session_id)
        return "" if session.state == Session.State.BUSY else "unknown"
    is_working = session.state in (Session.State.BUSY, Session.State.WAITING)
    if is_working and not (session.ended_at and session.ended_at > receipt.created_at):
        return ""
    if session.ending == "error" and session.is_in_terminal and not session.is_in_turn:
        session = await sessions.fresh(receipt.session_id)  # Its transcript may show that this was a usage limit.
    if receipt.message and (ending := await tracing.ending_of(receipt.message)):
        return ending
    # The prompt may still be in DSH's queue after a crash, and the user can remove it there.
    if not is_working and age > _NEVER_TAKEN_UP:
        return "interrupted"
    return ""


def _standing(key: PlanKey) -> str | None:
    if session_id := todo_lists.session_id_in(key.plan_id):
        session = catalogue.find(session_id)
        return verdicts.standing_of(todo_lists.summary_of(session), None) if session else None
    row = details.find(key)
    if row is None:
        return None
    whole = None if row.is_outdated else row.cached_detail.whole
    if whole is None and row.summary.is_terse:
        return None
    return verdicts.standing_of(row.summary, whole)
