"""The sample workspace. It is written through the same rules as any agent's plans."""

import json
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from rabisite.builtin import events, feedback, store
from rabisite.builtin.errors import Exists, Refusal
from rabisite.builtin.models import Persona, Plan, SessionBinding
from rabisite.builtin.sample import places, sessions, sources, tasks
from rabisite.machine import folders
from rabisite.manager import config


def is_shown() -> bool:
    return config.target().is_in_process and Persona.objects.filter(is_sample=True).exists()


@transaction.atomic
def load() -> int:
    """Load it in the active language, and return the number of plans added: none if it is there already.

    A sample without files is an earlier release's, or came from a backup. It keeps its plans, and gets the rest anew.
    """
    if not config.target().is_in_process:
        raise Refusal(_("The sample goes into the built-in Manager, and this site uses another."))
    if is_shown() and places.folder().is_dir():
        return 0
    now = timezone.now()
    sample = sources.read("workspace.json", now)
    persona = Persona.objects.filter(is_sample=True).first() or _add_persona(sample)
    known = set(persona.plans.values_list("plan_id", flat=True))
    _remove_all_but_plans(sample)
    for story in sample["plans"]:
        if story[0]["changes"]["id"] not in known:
            _add_plan(persona, story, now)
    sessions.load(persona.role_id, now)
    tasks.load(persona, sample["workspace"], now)
    return persona.plans.count() - len(known)


@transaction.atomic
def remove() -> bool:
    removed, _ = Persona.objects.filter(is_sample=True).delete()
    _remove_all_but_plans(sources.read("workspace.json", timezone.now()))
    events.emit("persona_changed")
    return bool(removed)


def _remove_all_but_plans(sample: dict[str, Any]) -> None:
    tasks.remove(sample["roleId"], sample["workspace"])
    sessions.remove()
    folders.delete(places.folder())


def _add_persona(sample: dict[str, Any]) -> Persona:
    if Persona.objects.filter(role_id=sample["roleId"]).exists():
        raise Exists(f"A persona of your own has the sample's id, {sample['roleId']}.")
    persona = Persona.objects.create(role_id=sample["roleId"], name=sample["name"], is_sample=True)
    store.add_defaults(persona, sample["workspace"])
    for session_id in sample["sessions"]:
        place = {"persona": persona, "workspace": sample["workspace"]}
        SessionBinding.objects.get_or_create(session_id=session_id, defaults=place)
    return persona


def _add_plan(persona: Persona, story: list[dict[str, Any]], now: datetime) -> None:
    plan = Plan(persona=persona)
    for moment in story:
        at = sources.time_of(moment, now)
        if "feedback" in moment:
            feedback.record(plan, moment["feedback"], at)
        else:
            store.write(plan, _with_finished(plan, moment), at)


def _with_finished(plan: Plan, moment: dict[str, Any]) -> dict[str, Any]:
    """`finish` names steps, so that the file need not repeat all of them for every change."""
    changes: dict[str, Any] = moment.get("changes", {})
    if "finish" not in moment:
        return changes
    steps = json.loads(plan.document)["steps"]
    return changes | {
        "steps": [step | {"status": "done"} if step["id"] in moment["finish"] else step for step in steps]
    }
