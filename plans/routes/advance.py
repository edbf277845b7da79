"""`/rabiroute/plan-advance`: rules, the check and sending, as JSON."""

from typing import Annotated, Any

import msgspec
from django.http import HttpRequest, HttpResponse
from msgspec import Meta

from plans.advance import cases, drafts, policies, sending
from plans.advance.drafts import Draft, OutdatedRules
from plans.advance.reasons import Reason
from plans.advance.rules_json import InvalidRules
from plans.cache import blocking_reads, freshness, polling
from plans.models import Policy, Trigger
from rabisite import manager
from rabisite.access import callers
from rabisite.manager import ManagerError, Problem, wire
from rabisite.runtime import db, replies, tasks
from rabisite.runtime.strings import Json

PlanIds = Annotated[list[Annotated[str, Meta(max_length=wire.ID_LIMIT)]], Meta(max_length=cases.PAGE_SIZE)]

_ACTIONS = {"GET": ["settings"], "POST": ["settings", "check", "run"]}


class _Settings(wire.Wire, frozen=True):
    policy: Any
    revision: str | int


class _Check(wire.Wire, frozen=True):
    cursor: Annotated[str, Meta(pattern=r"^[0-9]{0,15}\Z")] = ""
    plan_ids: PlanIds | None = None


class _Run(wire.Wire, frozen=True):
    plan_ids: PlanIds
    expected: dict[str, str]


@replies.in_english
async def plan_advance(request: HttpRequest) -> HttpResponse:
    """As in the plugin, every failure is a 400."""
    try:
        return replies.json({"code": 0, "data": await _answer(request)})
    except (InvalidRules, policies.Unrouted, msgspec.ValidationError, ManagerError) as error:
        return replies.failure(400, str(error))
    except OutdatedRules:
        return replies.failure(400, "revision: the rules have been saved since. Read them again.")


async def _answer(request: HttpRequest) -> Json:
    query = request.GET
    action = query.get("action", "").strip().lower()
    if action not in _ACTIONS.get(str(request.method), ()):
        raise InvalidRules("Use GET with action=settings, or POST with action=settings, check or run.")
    state = await db.read(freshness.read)
    polling.note_list_request(state)

    def is_answerable(known: freshness.Freshness) -> bool:
        return known.link.routes_read and (action == "settings" or known.complete)  # Rules need no plans.

    if not is_answerable(state):
        await blocking_reads.for_first_answer(is_answerable)
    policy, _role_ids = await db.read(policies.find, query.get("cwd", ""), query.get("roleId", ""))
    given = manager.parse_json(request.body.strip() or b"{}")
    if action == "check":
        return await _check(policy, msgspec.convert(given, _Check))
    if action == "run":
        asked = msgspec.convert(given, _Run)
        previews = {each: asked.expected.get(each, "") for each in asked.plan_ids}
        results = await tasks.finish(sending.send_chosen(policy, previews))
        return {"items": list(map(_result, results))}
    problem = await policies.refresh_from_manager(policy)
    if request.method == "GET":
        return await db.read(_settings, policy) | {"runtimeErrors": _errors(problem, policy)}
    wanted = msgspec.convert(given, _Settings)
    who = callers.of_request(request).name
    return await db.write(lambda: _settings(Draft.of_json(policy, wanted.policy, str(wanted.revision)).save(who)))


def _settings(policy: Policy) -> Json:
    statuses = policy.managers_statuses
    return {
        "policy": drafts.as_json(policy),
        "revision": str(policy.revision),
        "statuses": [wire.spelled_out(each) for each in statuses],
        "roles": {each.role: each.key for each in statuses if each.role},
    }


def _errors(problem: Problem | None, policy: Policy) -> dict[str, str]:
    return {
        name: str(text)
        for name, text in (("manager", problem), ("rabi", policy.rabi_advances and Reason.RABI.text))
        if text
    }


async def _check(policy: Policy, asked: _Check) -> Json:
    page = await cases.check(policy, Trigger.MANUAL, int(asked.cursor or 0), asked.plan_ids)
    is_first = not asked.cursor and asked.plan_ids is None
    total = {"total": await db.read(cases.count, policy)} if is_first else {}
    return {"items": list(map(_item, page.items)), **total, "nextCursor": str(page.next_cursor or "")}


def _item(judged: cases.Judged) -> Json:
    plan, verdict = judged.case.summary, judged.verdict
    item = {"planId": plan.id, "title": plan.name, "status": plan.status_key, "label": plan.label}
    optional = {
        "reason": verdict.reason and verdict.reason.code,
        "message": verdict.reason and str(verdict.reason.text),
        "prompt": verdict.change and not verdict.reason and verdict.change.prompt,
        "retryAt": verdict.retry_at and round(verdict.retry_at.timestamp() * 1000),
    }
    fixed = {
        "sessionId": judged.case.session_id,
        "eligible": verdict.reason is None,
        "fingerprint": verdict.change.preview if verdict.change else "",
    }
    return item | fixed | {name: value for name, value in optional.items() if value}


def _result(result: sending.SendResult) -> Json:
    """The plugin has three states, and a dry run sends nothing."""
    if result.state == "recorded":
        return {"planId": result.plan_id, "state": "skipped", "reason": "dry_run"}
    message = " ".join(filter(None, [str(result.reason.text) if result.reason else "", result.detail]))
    optional = {"reason": result.reason and result.reason.code, "message": message}
    return {"planId": result.plan_id, "state": result.state} | {
        name: value for name, value in optional.items() if value
    }
