"""A repository's settings. Its commands run on this machine, so only the owner may read or change them."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from plans.branches import wording
from plans.models import Repository, Task
from plans.starting import folders, repository_forms
from plans.starting.repository_forms import Findings
from rabisite.access import callers
from rabisite.runtime import cleaning, db, rendering

_TEMPLATE = "pages/repository.html"


@require_http_methods(["GET", "POST"])
async def repository(request: HttpRequest) -> HttpResponse:
    if not callers.is_owner(request):
        if request.method == "POST":
            return rendering.posted(_("Only the owner can change this."), 403)
        return await rendering.render(request, _TEMPLATE)
    typed = request.GET.get("folder", "")[:1000]
    if not cleaning.path(typed):
        return await rendering.render(request, _TEMPLATE, {"known": await db.read(_known)})
    try:
        context = await db.read(_context_for, typed, request.POST if request.method == "POST" else None)
    except ValidationError as error:
        context = {"known": await db.read(_known), "typed": typed, "problem": error.messages[0]}
        return await rendering.render(request, _TEMPLATE, context, 422)
    form = context["settings"]
    if not await db.read(form.is_valid):
        context["saved"] = "saved" in request.GET and not form.is_bound
        return await rendering.render(request, _TEMPLATE, context, 422 if form.is_bound else 200)
    await db.write(form.store)
    return rendering.redirect_to(request, "repository", folder=typed, saved=1)


def _context_for(typed: str, posted: QueryDict | None) -> dict[str, Any]:
    top = folders.checkout_named(typed)
    stored = Repository.of(str(top))
    with wording.as_a_refusal():
        findings = Findings.of(top)
    settings = repository_forms.make(stored, findings, posted, repository_forms.EVERYTHING)
    return {"repository": stored, "findings": findings, "settings": settings}


def _known() -> list[Repository]:
    """Those that have settings, and those in which tasks have had worktrees."""
    found = {each.key: each for each in Repository.objects.all()}
    for folder in Task.objects.filter(wants_worktree=True).values_list("folder", flat=True).distinct():
        each = Repository.of(folder)
        found.setdefault(each.key, each)
    return sorted(found.values(), key=str)
