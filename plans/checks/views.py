"""The buttons of a task's set-up and checks. They run code on this machine, so they need the owner."""

from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils import translation
from django.views.decorators.http import require_POST

from plans.branches import claims
from plans.checks import mending, running, watch
from plans.checks.verdicts import Verdict
from plans.models import PlanKey, Task, TaskResult
from plans.starting import rows
from plans.starting.views import answer_button
from rabisite.runtime import cleaning, db


@require_POST
async def change(request: HttpRequest) -> HttpResponse:
    return await answer_button(request, _change)


async def _change(key: PlanKey, posted: QueryDict, language: str | None) -> None:
    row = await db.read(rows.at, key)
    mark = cleaning.identifier(posted.get("run", ""))
    with translation.override(language):
        if row is None:
            raise claims.has_changed()
        run = row.checks.run
        is_as_seen = run is not None and run.mark == mark and row.checks.verdict == Verdict.FAILED
        match posted.get("do"):
            case "stop":
                await db.write(running.stop, row.task, mark)
            case "check" if row.can_be_checked:
                await watch.read(row)
                await db.write(_want_a_check, row.task)
            case "send" if run and is_as_seen:
                await mending.send_by_hand(run)
            case "keep" if run and is_as_seen:
                await db.write(mending.keep_from_the_agent, run)
            case "check" | "send" | "keep":
                raise claims.has_changed()
            case _other:
                raise cleaning.incomplete_form()


@transaction.atomic
def _want_a_check(task: Task) -> None:
    TaskResult.objects.filter(task=task, is_empty=False).exclude(tree="").update(is_check_wanted=True)
    task.announce()
