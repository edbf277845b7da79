"""`rabisite start`: it fills in the running site's form, as the owner. Whoever can write the database is that."""

import secrets
import sys
from pathlib import Path

import httpx
from django.conf import settings
from django.urls import reverse

from plans.cache import freshness
from plans.models import PlanSummary
from rabisite.access import signin
from rabisite.runtime import address, cleaning
from rabisite.runtime.datadir import StartError

_SECONDS = 900


def send(
    text: str, folder: Path, *, agent: str, worktree: bool, when: str, after: tuple[str, ...], persona: str
) -> str:
    """Returns the session's id, or the plan's if it has not started."""
    fields = {"text": _text_of(text), "folder": str(folder), "agent": agent, "worktree": worktree, "when": when}
    fields |= {"after": [_plan_named(each) for each in after], "persona": persona, "nonce": secrets.token_hex(12)}
    with httpx.Client(base_url=address.own(), timeout=_SECONDS, trust_env=False) as client:
        _sign_in(client)
        try:
            response = client.post(reverse("task-new"), params={"lang": "en"}, data=fields)
            client.post(reverse("sign-out"))
        except UnicodeEncodeError:
            raise StartError("The task or its folder is not UTF-8.") from None
        except httpx.HTTPError:
            raise StartError(
                "The site did not answer, so the task may have started. See `rabisite sessions`."
            ) from None
    if not response.headers.get("content-type", "").startswith("application/json"):
        raise StartError(f"The site refused this (HTTP {response.status_code}).")
    answer = response.json()
    if not response.is_success:
        raise StartError(answer["message"])
    return str(answer["sessionId"] or answer["planId"])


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


def _sign_in(client: httpx.Client) -> None:
    try:
        response = client.post(reverse("sign-in"), data={"token": signin.new_link()})
    except httpx.HTTPError:
        raise StartError("The site is not running. Start it with `rabisite serve`.") from None
    if not response.is_redirect:
        raise StartError(f"The site at {address.own()} has another data folder.")
    # Behind HTTPS the cookie may be marked as secure, and would not be sent to this machine's own address.
    cookie = f"{settings.SESSION_COOKIE_NAME}={response.cookies[settings.SESSION_COOKIE_NAME]}"
    client.headers.update({"Cookie": cookie, "Accept": "application/json"})
