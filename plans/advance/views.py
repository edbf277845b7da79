"""The two dialogs, "Edit the rules" and "Check the rules". Each is a page too."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from plans.advance import cases, drafts, policies, sending, takeover, todo_lists, verdicts, wording
from plans.advance.drafts import Draft, OutdatedRules
from plans.advance.rules_json import FILE_LIMIT, InvalidRules
from plans.cache import freshness
from plans.models import Brake, Policy, Rule, Trigger
from plans.models.advance import TODOS
from rabisite.access import callers
from rabisite.runtime import cleaning, db, paths, preferences, rendering, replies, tasks

Context = dict[str, Any]


def _with_policy(view: Callable[[HttpRequest, Policy, Context], Awaitable[HttpResponse]]) -> replies.View:
    @wraps(view)
    async def found(request: HttpRequest) -> HttpResponse:
        try:
            policy, role_ids = await db.read(
                policies.find, request.GET.get("path", "")[:1000], request.GET.get("roleId", "")
            )
        except policies.Unrouted as error:
            return rendering.plain_text(str(error), 404)
        if not policy.pk:
            policy.time_zone = preferences.zone(request).key
        here = preferences.of(request).link("", path=policy.path, roleId=policy.role_id)
        return await view(
            request, policy, {"role_ids": role_ids, "here": here, "name": paths.workspace_name(policy.path)}
        )

    return found


@require_http_methods(["GET", "POST"])
@_with_policy
async def settings(request: HttpRequest, policy: Policy, context: Context) -> HttpResponse:
    context["problem"] = await policies.refresh_from_manager(policy)
    draft, status = await db.read(Draft, policy, request.POST if request.method == "POST" else None), 200
    if request.method == "POST":
        try:
            draft, status = await _edit(request, draft, context)
        except InvalidRules as mistake:
            status, context["mistake"] = 422, str(mistake)
        except OutdatedRules:
            status = 409
    if await db.read(draft.is_valid):
        await db.read(draft.compare)
    in_use = next((form for form in draft.rules if form["enabled"].value()), None)
    usual = next((form for form in draft.rules if form.known and form.known.role == "execution"), None)
    context |= {
        "policy": draft.policy,
        "draft": draft,
        "is_refused": status == 422,
        # A file's rules stay in the form until it is saved, and so must the list of what they change.
        "holds_file": "is_saved" not in context and ("is_imported" in context or "imported" in request.POST),
        "opened": context.get("previewed") or in_use or usual or next(iter(draft.rules), None),
    }
    return await _draw(request, "settings", context, status)


async def _edit(request: HttpRequest, draft: Draft, context: Context) -> tuple[Draft, int]:
    action, policy = request.POST.get("do", "save"), draft.policy
    if "file" in request.FILES:  # Whichever button was pressed, the user first sees what the file would change.
        content = request.FILES.getlist("file")[0].read(FILE_LIMIT + 1)
        imported = await db.read(draft.with_file, content)
        context["is_imported"] = True
        return imported, 200
    if action == "import":
        raise InvalidRules(_("Choose a file first."))
    if action == "starters":
        return await db.read(draft.with_starters), 200
    if action.startswith("preview:"):
        context |= await db.read(_preview, draft, action.partition(":")[2])
        return draft, 200
    who = callers.of_request(request).name
    if action == "take-over":
        await tasks.finish(takeover.take_over(policy, request.POST.get("seen", ""), who))
    elif await db.read(draft.is_valid):
        await db.write(draft.save, who)
    else:
        return draft, 422
    policy, context["is_saved"] = (await db.read(policies.find, policy.path, policy.role_id))[0], True
    return await db.read(Draft, policy), 200


def _preview(draft: Draft, prefix: str) -> Context:
    """What the rule as it is typed would send to the latest plan in its status, else to the latest of all."""
    form = next((each for each in draft.rules if each.prefix == prefix), None)
    if form is None or not form.is_valid():
        return {"previewed": form}
    if form.instance.status == TODOS:
        return {"previewed": form} | _preview_of_todos(draft.policy, form.instance)
    latest = cases.listings(draft.policy).order_by("-in_current", "-updated_at").values_list("pk", flat=True)
    pk = latest.filter(status=form.instance.status).first() or latest.first()
    for case in cases.load(draft.policy, [pk] if pk else [], timezone.now()):
        step = verdicts.step_of(case.summary, case.whole)
        text = wording.prompt(case.key, case.whole or case.summary, form.instance, draft.policy, step, None)
        return {
            "previewed": form,
            "preview": text,
            "example": case.summary,
            "is_other": case.summary.status_key != form.instance.status,
        }
    return {"previewed": form}


def _preview_of_todos(policy: Policy, rule: Rule) -> Context:
    for session in todo_lists.sessions_of(policy)[:1]:
        return {"preview": wording.todos_prompt(session.todos, rule), "example": todo_lists.summary_of(session)}
    return {}


@require_GET
@_with_policy
async def export(request: HttpRequest, policy: Policy, context: Context) -> HttpResponse:
    disposition = content_disposition_header(True, "advance-rules.json") or ""
    return HttpResponse(
        await db.read(drafts.as_file, policy),
        content_type="application/json",
        headers={"Content-Disposition": disposition},
    )


@require_GET
@_with_policy
async def check(request: HttpRequest, policy: Policy, context: Context) -> HttpResponse:
    await policies.refresh_from_manager(policy)
    context |= {
        "policy": policy,
        "total": await db.read(cases.count, policy),
        "state": await db.read(freshness.read),
    }
    return await _draw(request, "check", context)


@require_GET
@_with_policy
async def verdict_rows(request: HttpRequest, policy: Policy, context: Context) -> HttpResponse:
    page = await cases.check(policy, Trigger.MANUAL, rendering.number(request.GET.get("cursor", ""), 0))
    response = await rendering.render(request, "plans/advance/rows.html", {"items": page.items})
    response["X-Next-Cursor"] = str(page.next_cursor or "")
    return response


@require_POST
@_with_policy
async def send(request: HttpRequest, policy: Policy, context: Context) -> HttpResponse:
    plan_id, preview = cleaning.identifier(request.POST.get("planId", ""))[:300], request.POST.get("preview", "")
    [result] = await sending.send_chosen(policy, {plan_id: preview})
    return await rendering.render(request, "plans/advance/result.html", {"result": result})


@require_POST
async def brake(request: HttpRequest) -> HttpResponse:
    who = callers.of_request(request).name
    await db.write(Brake.switch, stop=request.POST.get("do") != "resume", now=timezone.now(), who=who)
    if not rendering.is_fragment(request):
        return rendering.redirect_to(request, "home")
    return await rendering.render(request, "plans/advance/brake.html", {"brake": await db.read(cases.brake)})


async def _draw(request: HttpRequest, name: str, context: Context, status: int = 200) -> HttpResponse:
    context |= {"part": f"plans/advance/{name}.html", "tab": name, "brake": await db.read(cases.brake)}
    template = "plans/advance/body.html" if rendering.is_fragment(request) else "plans/advance/page.html"
    return await rendering.render(request, template, context, status)
