"""`wait_for_decision`, which returns all that the user writes, and a decision only behind what came before it."""

import time
from collections.abc import Awaitable, Callable

from plans import config, topics
from plans.feedback import delivery, requests, wording
from plans.models import PlanKey, PlanRequest
from rabisite.manager import decisions
from rabisite.runtime import live
from rabisite.runtime.strings import Json
from rabisite.sessions import topics as host_topics
from rabisite.sessions.inbox import Inbox
from rabisite.sessions.models import Message
from rabisite.tools import tool_messages
from rabisite.tools.requests import InvalidArguments
from rabisite.tools.tool_messages import News, OpenPlan

AFTER = {
    "approved": "Go on with the step.",
    "changes_requested": "Do not carry the step out. Change course as the user says, and call ask_approval again.",
    "rejected": "Do not carry the step out. Tell the user, or call ask_approval with another approach.",
    "answered": "The user's answer holds no verdict. Go on only if its words clearly allow that.",
    "pending": "There is no decision yet. Call wait_for_decision again, or end your turn. Do not carry the step out.",
    "withdrawn": "The plan has changed, and no longer waits for this decision. Call read_plan before you go on.",
}

_SET_ASIDE = "The plan is set aside. Do not carry the step out, and end your turn. You are told when it goes on."
_ELSEWHERE = "The user gave this answer to another session, which goes on with the plan. Do not carry the step out."
_WITH_MORE = "Read what the user wrote afterwards first. Unless that says otherwise: "
# An edit is saved first, and its message follows.
_EDIT_TOLD_SECONDS = 3


def decision_of(approval: PlanRequest) -> str:
    if approval.is_taken_back:
        return "pending"
    if approval.verdict:
        return approval.verdict
    return "answered" if approval.answer else "pending"


def approval_in(opened: OpenPlan, step_id: str) -> PlanRequest | None:
    """That of this step, for as long as the plan stands there."""
    if step_id == opened.plan.current_step_id and (step := opened.plan.step(step_id)):
        return requests.approval_at(opened.plan, step, opened.feedback)
    return None


async def until_news(
    session_id: str, key: PlanKey, read: Callable[[], Awaitable[OpenPlan]], seconds: float
) -> tuple[OpenPlan, str, Inbox]:
    """The plan, the step that was waited at, and the session's inbox."""
    deadline, step_id = time.monotonic() + seconds, ""
    known: set[int] = set()
    with live.Subscription(topics.plan(*key[1:]), topics.detail(*key[1:]), host_topics.message(session_id)) as changes:
        while True:
            opened = await read()
            waiting = await tool_messages.look(session_id, key.source, opened)
            if new := {each.pk for each in waiting.ready} - known:
                known |= new
                continue  # It may have been written after the plan was read.
            approval = approval_in(opened, step_id or opened.plan.current_step_id)
            if approval is None and not step_id and waiting.is_empty:
                raise InvalidArguments("The current step asks for no approval. Call ask_approval first.")
            step_id = step_id or opened.plan.current_step_id
            if approval is None:
                deadline = min(deadline, time.monotonic() + _EDIT_TOLD_SECONDS)
            is_decided = approval is not None and decision_of(approval) != "pending"
            if is_decided or not waiting.is_empty or time.monotonic() >= deadline:
                return opened, step_id, waiting
            await changes.take(min(deadline - time.monotonic(), config.seconds(config.POLL_INTERVAL)))


def result_of(session_id: str, opened: OpenPlan, step_id: str, news: News) -> Json:
    """Its keys are in the order in which things happened."""
    approval = approval_in(opened, step_id)
    if news.more:
        return written("feedback", news.entries) | {"decision": "pending", "next": news.more}
    if approval is None:
        return written("feedback", news.entries) | {"decision": "withdrawn", "next": AFTER["withdrawn"]}
    decision = decision_of(approval)
    message, note = None, ""
    if approval.answer:
        message = delivery.messages_of(opened.key).get(approval.answer.id)
    before, own, after = _around(message, news)
    if approval.answer and (own or message is None):  # A note that has come another way is not heard twice.
        note = decisions.split(approval.answer)[1]
    result = written("feedback", before) | {"decision": decision, "note": note}
    if decision != "pending":
        result["covers"] = own.get("covers") or wording.covered_text(approval.ask)
    result |= {name: own[name] for name in ("files", "to_open") if name in own}
    advice = AFTER[decision]
    if opened.plan.is_set_aside:
        advice = _SET_ASIDE
    if message and message.session_id != session_id:
        advice = _ELSEWHERE
    if after:
        advice = _WITH_MORE + advice
    return result | written("afterwards", after) | {"next": advice}


def _around(decision: Message | None, news: News) -> tuple[list[Json], Json, list[Json]]:
    """What was written before the decision, its own entry if this result carries it, and what came after."""
    if decision is None:
        return news.entries, {}, []
    before = [entry for message, entry in news.taken if message.pk < decision.pk]
    own = next((entry for message, entry in news.taken if message.pk == decision.pk), {})
    return before, own, [entry for message, entry in news.taken if message.pk > decision.pk]


def written(name: str, entries: list[Json]) -> Json:
    return {name: entries} if entries else {}
