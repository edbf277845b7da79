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
from rabisite.cli import running_site
from rabisite.runtime import cleaning
from rabisite.runtime.datadir import StartError

_SECONDS = 900


def send(
    text: str,
    folder: Path,
    *,
    agent: str,
    worktree: bool,
    when: str,
    after: tuple[str, ...],
    persona: str,
    trust: bool,
) -> str:
    """Returns the session's id, or the plan's if it has not started."""
    fields = {"text": _text_of(text), "folder": str(folder), "agent": agent, "worktree": worktree, "when": when}
    fields |= {"after": [_plan_named(each) for each in after], "persona": persona, "nonce": secrets.token_hex(12)}
    answer = _post(fields | {"trust": str(folder) if trust else ""})
    if answer.get("fields") == ["trust"]:
        if not (sys.stdin.isatty() and click.confirm(f"{answer['message']} Do you trust it?", err=True)):
            raise StartError(f"{answer['message']} Add --trust if you do.")
        answer = _post(fields | {"trust": str(folder)})
    if "message" in answer:
        raise StartError(answer["message"])
    return str(answer["sessionId"] or answer["planId"])


def _post(fields: dict[str, Any]) -> dict[str, Any]:
    try:
        response = running_site.post(
            reverse("task-new"), _SECONDS, params={"lang": "en"}, data=fields, headers={"Accept": "application/json"}
        )
    except UnicodeEncodeError:
        raise StartError("The task or its folder is not UTF-8.") from None
    except httpx.HTTPError:
        raise StartError("The site did not answer, so the task may have started. See `rabisite sessions`.") from None
    if not response.headers.get("content-type", "").startswith("application/json"):
        raise StartError(f"The site refused this (HTTP {response.status_code}). See `rabisite doctor`.")
    return dict(response.json())


def _text_of(argument: str) -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig") if argument == "-" else argument
    except UnicodeDecodeError:
        raise StartError("The input is not UTF-8.") from None


def _plan_named(plan_id: str) -> int:
    plan = PlanSummary.objects.filter(source=freshness.read().source, plan_id=cleaning.narrow(plan_id)).first()
    if plan is None:
        raise StartError(f"--after: there is no plan {plan_id!r}.")
    return plan.pk
