"""The sample workspace. It is written through the same rules as any agent's plans."""

import base64
import json
from datetime import datetime, timedelta
from importlib import resources
from typing import Any

from django.db import transaction
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from rabisite.builtin import events, feedback, rules, store
from rabisite.builtin.errors import Exists, Refusal
from rabisite.builtin.models import Persona, Plan, SessionBinding
from rabisite.builtin.sample import sessions
from rabisite.manager import config

_FILES = resources.files(__name__)


def is_shown() -> bool:
    return config.target().is_in_process and Persona.objects.filter(is_sample=True).exists()


@transaction.atomic
def load() -> int:
    """Load it in the active language, and return the number of plans added: none if it is there already."""
    if not config.target().is_in_process:
        raise Refusal(_("The sample goes into the built-in Manager, and this site uses another."))
    if is_shown():
        return 0
    now = timezone.now()
    sample = _read("workspace.json", now)
    if Persona.objects.filter(role_id=sample["roleId"]).exists():
        raise Exists(f"A persona of your own has the sample's id, {sample['roleId']}.")
    persona = Persona.objects.create(role_id=sample["roleId"], name=sample["name"], is_sample=True)
    store.add_defaults(persona, sample["workspace"])
    for session_id in sample["sessions"]:
        place = {"persona": persona, "workspace": sample["workspace"]}
        SessionBinding.objects.get_or_create(session_id=session_id, defaults=place)
    for story in sample["plans"]:
        plan = Plan(persona=persona)
        for moment in story:
            at = now - timedelta(minutes=moment["minutesAgo"])
            if "feedback" in moment:
                feedback.record(plan, moment["feedback"], at)
            else:
                store.write(plan, _with_finished(plan, moment), at)
    sessions.load(_read("sessions.json", now), now)
    return len(sample["plans"])


@transaction.atomic
def remove() -> bool:
    removed, _ = Persona.objects.filter(is_sample=True).delete()
    sessions.remove()
    events.emit("persona_changed")
    return bool(removed)


def _read(name: str, now: datetime) -> Any:
    return json.loads(_FILES.joinpath(name).read_text(encoding="utf-8"), object_hook=_resolver(now))


def _resolver(now: datetime) -> Any:
    """Fills in the file's three kinds of placeholder: a text in two languages, a time, and a file."""

    def resolve(value: dict[str, Any]) -> Any:
        if "en" in value:
            return value["zh" if translation.get_language() == "zh-hans" else "en"]
        if "inHours" in value:
            return rules.stamp(now.replace(minute=0, second=0, microsecond=0) + timedelta(hours=value["inHours"]))
        if "base64Of" in value:
            return base64.b64encode(_FILES.joinpath(value["base64Of"]).read_bytes()).decode()
        return value

    return resolve


def _with_finished(plan: Plan, moment: dict[str, Any]) -> dict[str, Any]:
    """`finish` names steps, so that the file need not repeat all of them for every change."""
    changes: dict[str, Any] = moment.get("changes", {})
    if "finish" not in moment:
        return changes
    steps = json.loads(plan.document)["steps"]
    return changes | {
        "steps": [step | {"status": "done"} if step["id"] in moment["finish"] else step for step in steps]
    }
