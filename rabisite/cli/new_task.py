"""`rabisite start`: it fills in the running site's form, as the owner."""

import secrets
import sys
from pathlib import Path
from typing import Any

import click
import httpx
from django.urls import reverse

from plans.cache import freshness
from plans.models import PlanSummary
from rabisite.cli import repository, running_site, typed_text
from rabisite.runtime import cleaning
from rabisite.runtime.datadir import StartError

_SECONDS = 900


def send(text: str, folder: Path, *, after: tuple[str, ...], base: str | None, trust: bool, **flags: Any) -> str:
    """Returns the session's id, the plan's if it has not started, or that of a task that repeats."""
    # The site fills in a choice that is left out with the last one.
    fields = {name: value for name, value in (flags | {"base_branch": base}).items() if value is not None}
    fields |= {"text": typed_text.of(text), "folder": str(folder), "nonce": secrets.token_hex(12)}
    fields["after"] = [_plan_named(each) for each in after]
    answer = _post(fields | {"trust": str(folder) if trust else ""})
    if answer.get("fields") == ["trust"]:
        if not (sys.stdin.isatty() and click.confirm(f"{answer['message']} Do you trust it?", err=True)):
            raise StartError(f"{answer['message']} Add --trust if you do.")
        answer = _post(fields | {"trust": str(folder)})
    if "message" in answer:
        raise StartError(answer["message"])
    _tell_of(answer, flags | {"base": base})
    if flags["worktree"]:
        repository.advise(folder)
    return str(answer.get("repeatId") or answer["sessionId"] or answer["planId"])


def _tell_of(answer: dict[str, Any], flags: dict[str, Any]) -> None:
    """What the command line does not show. Only the id goes to the output, for scripts."""
    names = ("model", "effort", "mode", "base")
    remembered = [f"--{name} {answer[name]}" for name in names if answer[name] and flags[name] is None]
    if remembered:
        click.echo(f"As last time in this repository: {' '.join(remembered)}", err=True)
    if "repeats" in answer:
        click.echo(f"{answer['repeats']} ({flags['zone']})", err=True)


def _post(fields: dict[str, Any]) -> dict[str, Any]:
    try:
        return running_site.post_form(reverse("task-new"), _SECONDS, fields)
    except UnicodeEncodeError:
        raise StartError("The task or its folder is not UTF-8.") from None
    except httpx.HTTPError:
        raise StartError("The site did not answer, so the task may have started. See `rabisite sessions`.") from None


def _plan_named(plan_id: str) -> int:
    plan = PlanSummary.objects.filter(source=freshness.read().source, plan_id=cleaning.narrow(plan_id)).first()
    if plan is None:
        raise StartError(f"--after: there is no plan {plan_id!r}.")
    return plan.pk
