"""The form that makes a task, of a text or of a plan that has no session."""

import os
import secrets
from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import Max, Q
from django.utils import timezone
from django.utils.translation import get_language, gettext
from django.utils.translation import gettext_lazy as _

from plans.branches import wording
from plans.cache import freshness
from plans.lookup import workspaces
from plans.models import Branch, PlanKey, PlanSummary, Repeat, Task
from plans.starting import checklists, choosing, folders, schedules, trust
from plans.starting.awaited import AwaitedPlan
from plans.starting.choosing import ChoicesPart, WorktreePart
from plans.starting.schedules import Schedule
from plans.starting.terms import Terms
from rabisite.machine import repositories
from rabisite.machine.git import Git
from rabisite.manager import key_of
from rabisite.runtime import cleaning
from rabisite.sessions import drivers
from rabisite.sessions.local import commands
from rabisite.sessions.models import Session

NOW, QUEUE, LATER = "now", "queue", "later"
TEXT_LIMIT, STEP_LIMIT = 8000, 100

_PLANS_OFFERED, _FOLDERS_OFFERED = 40, 12
_BUILTIN_PERSONA = "default"
_COMMON_LINES = ("0 3 * * *", "0 8 * * 1-5", "0 8 * * 1", "0 * * * *")
_WHENS = {NOW: _("Start now"), QUEUE: _("Add to the queue"), LATER: _("Keep for later")}


class TaskForm(forms.Form):
    text = forms.CharField(required=False, strip=False)
    folder = forms.CharField(required=False, max_length=1000)
    agent = forms.CharField(required=False, max_length=100)
    persona = forms.CharField(required=False)
    worktree = forms.BooleanField(required=False)
    after = forms.ModelMultipleChoiceField(PlanSummary.objects.all(), required=False)
    zone = forms.CharField(required=False, max_length=100)  # of the next two. Without it, the browser's counts.
    at = forms.CharField(required=False, max_length=100)
    repeat = forms.CharField(required=False, max_length=200)
    when = forms.ChoiceField(choices=list(_WHENS.items()))
    seen = forms.CharField(required=False, max_length=64)  # the key of the plan's terms that the form showed
    trust = forms.CharField(required=False, strip=False)  # the folder for which the question was answered
    nonce = forms.CharField(max_length=64, initial=lambda: secrets.token_hex(12))

    def __init__(
        self, data: Any = None, *, plan: PlanSummary | None = None, repeat: Repeat | None = None, folder: str = ""
    ) -> None:
        self.plan, self.state = plan, freshness.read()
        self.task = Task.objects.at(plan.key).first() if plan else None
        self.stored_repeat = repeat
        self.stored = self.task or repeat  # what the form changes
        self.terms = Terms.cached(plan)
        self.offers = [each for each in drivers.offers() if each.is_there]
        self.folders = _recent_folders()
        super().__init__(data, initial=self._defaults(folder))

    @cached_property
    def choices_part(self) -> ChoicesPart:
        return ChoicesPart(self.data, self._agent_named(self["agent"].value()), self._folder, self.stored)

    @cached_property
    def worktree_part(self) -> WorktreePart:
        return WorktreePart(self.data, self._folder, self.stored)

    @property
    def time_zone(self) -> ZoneInfo:
        return schedules.zone_named(self["zone"].value() or timezone.get_current_timezone_name())

    @property
    def common_schedules(self) -> list[Schedule]:
        return [Schedule(line, ZoneInfo("UTC")) for line in _COMMON_LINES]

    @property
    def foreseen(self) -> dict[str, Any]:
        """What the cron line comes to, while it is being typed."""
        now = timezone.now()
        try:
            schedule = schedules.read(self["repeat"].value() or "", self.time_zone, now)
        except ValidationError as error:
            return {"problem": error.messages[0]}
        return {"schedule": schedule, "next_at": schedule.after(now)}

    @property
    def _folder(self) -> str:
        """Empty while the field names none."""
        try:
            return folders.named(self["folder"].value() or "")
        except ValidationError:
            return ""

    @property
    def plans_to_wait_for(self) -> list[tuple[PlanSummary, bool]]:
        """Each with whether it is ticked."""
        chosen = [int(each) for each in self["after"].value() or () if str(each).isdecimal() and len(str(each)) < 18]
        rows = PlanSummary.objects.filter(source=self.state.source).exclude(pk=self.plan.pk if self.plan else 0)
        # A finished task that is not merged yet can be built on.
        is_open = Q(is_current=True) | Q(plan_id__in=Task.objects.unfinished().values("plan_id"))
        latest = rows.filter(is_open).exclude(pk__in=chosen).order_by("-updated_at")[:_PLANS_OFFERED]
        return [*((each, True) for each in rows.filter(pk__in=chosen)), *((each, False) for each in latest)]

    @property
    def personas(self) -> list[Any]:
        """Those to choose from, where the folder may not settle that."""
        has_a_choice = not (self.plan or self.state.target.makes_personas) and len(self.state.personas) > 1
        return list(self.state.personas.values()) if has_a_choice else []

    @property
    def lacking_agent(self) -> str:
        """The name of the chosen agent, if it is not on offer. The form must not show another in its place."""
        chosen = self["agent"].value()
        if not chosen or any(each.key == chosen for each in self.offers):
            return ""
        names = {each.key: each.name for each in drivers.offers()}
        return str(names.get(chosen, chosen))

    def clean_text(self) -> str:
        if self.plan:
            return self.task.text if self.task else ""
        text = cleaning.lines(self.cleaned_data["text"])
        if not cleaning.trimmed(text):
            raise ValidationError(gettext("Say what is to be done."))
        if len(text) > TEXT_LIMIT:
            raise ValidationError(gettext("A task has at most %(limit)s characters.") % {"limit": TEXT_LIMIT})
        steps = checklists.read(text).steps
        if len(steps) > STEP_LIMIT:
            raise ValidationError(gettext("A task has at most %(limit)s steps.") % {"limit": STEP_LIMIT})
        if all(each.is_done for each in steps):
            raise ValidationError(gettext("Every step of the checklist is ticked already."))
        return text

    def clean_folder(self) -> str:
        return folders.named(self.cleaned_data["folder"])

    def clean_agent(self) -> str:
        if agent := self._agent_named(self.cleaned_data["agent"]):
            return agent
        if not self.offers:
            raise ValidationError(gettext("No agent was found on this machine."))
        known = ", ".join(each.key for each in self.offers)
        raise ValidationError(gettext("There is no such agent. These are here: %(agents)s.") % {"agents": known})

    def clean_at(self) -> datetime | None:
        typed = cleaning.trimmed(self.cleaned_data["at"])
        return schedules.moment_in(typed, self.time_zone, timezone.now()) if typed else None

    def clean_repeat(self) -> Schedule | None:
        typed = cleaning.trimmed(self.cleaned_data["repeat"])
        if typed or self.stored_repeat:
            return schedules.read(typed, self.time_zone, timezone.now())
        return None

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        # An earlier start may have made its worktree, which may hold work.
        if self.task and Branch.objects.filter(task=self.task, has_worktree=True).exists():
            given |= {"folder": self.task.folder, "worktree": True, "base_branch": self.task.base_branch}
        if given.get("folder") and given.get("worktree"):
            self._check_repository(given["folder"])
        elif not given.get("worktree") and choosing.names_a_base(self.data):
            self.add_error("worktree", gettext("A base branch needs a worktree."))
        if given.get("repeat") and (self.plan or given.get("at") or given.get("after")):
            self.add_error(
                "repeat", gettext("A task that repeats is a text, with no start time and no plan to wait for.")
            )
        if self.plan and (circle := circle_through(self.plan.key, [each.key for each in given.get("after", ())])):
            names = " → ".join(AwaitedPlan.at(key).name for key in circle)
            self.add_error("after", gettext("These plans would wait for each other: %(names)s") % {"names": names})
        if self.plan and not self.errors and not (self.terms and self.terms.key == given.get("seen")):
            self.add_error(None, gettext("Its plan has changed since you last saw it. Read it, and then start it."))
        if given.get("folder") and given.get("agent"):
            self._check_trust(given["agent"], given["folder"])
        if given.get("folder") and not self.errors:
            given["persona"] = self.plan.role_id if self.plan else self._persona_for(given["folder"])
        return given

    @property
    def starts_now(self) -> bool:
        """A task that waits for others, or for its time, is queued."""
        given = self.cleaned_data
        return given["when"] == NOW and not (given["after"] or given["at"] or given["repeat"])

    def as_task(self) -> Task:
        """Unsaved. The same form with the same content is the same task, however often it is posted."""
        given = self.cleaned_data
        if self.plan:
            plan_id, title = self.plan.plan_id, self.plan.summary.name
        else:
            plan_id = "task-" + key_of(given["nonce"], given["text"], given["folder"])[:12]
            title = checklists.read(given["text"]).title
        return Task(
            **PlanKey(self.state.source, given["persona"], plan_id)._asdict(),
            title=title,
            text=given["text"],
            agreed_key=given["seen"] if self.plan else "",
            language=get_language() or "en",
            agent=given["agent"],
            folder=given["folder"],
            repository_key=folders.repository_key(given["folder"]),
            **self.choices_part.values,
            base_branch=given.get("base_branch", ""),
            not_before=given["at"],
            wants_worktree=given["worktree"],
            after=[[each.role_id, each.plan_id] for each in given["after"]],
            state=Task.State.KEPT,
        )

    def _defaults(self, folder: str) -> dict[str, Any]:
        last = self.stored or Task.objects.filter(due_at=None).order_by("pk").last() or Repeat.objects.last()
        keys = [each.key for each in self.offers]
        awaited = [PlanSummary.objects.at(key).first() for key in (self.task.awaited if self.task else ())]
        agent = next(iter(keys), "")
        if last and (self.stored or last.agent in keys):
            agent = last.agent
        defaults = {
            "folder": self.stored.folder if self.stored else folder or next(iter(self.folders), ""),
            "agent": agent,
            "worktree": last.wants_worktree if last else False,
            "after": [each.pk for each in awaited if each],
        }
        if self.task and self.task.not_before and self.task.not_before > timezone.now():
            defaults["at"] = f"{timezone.localtime(self.task.not_before):%Y-%m-%dT%H:%M}"
        if repeat := self.stored_repeat:
            defaults |= {"text": repeat.text, "repeat": repeat.line, "zone": repeat.zone}
            defaults["persona"] = repeat.role_id
        return defaults

    def _agent_named(self, typed: str | None) -> str:
        """Its key, or nothing."""
        name = commands.key_for(typed or self.initial["agent"])
        for offer in drivers.offers():
            if name in (offer.key, commands.key_for(offer.name), commands.key_for(offer.name).replace(" ", "-")):
                return offer.key
        return ""

    def _check_trust(self, agent: str, folder: str) -> None:
        """A yes counts only for the folder that the question named."""
        if self.cleaned_data.get("trust") == folder:
            return
        self.cleaned_data["trust"] = ""
        offer = next(each for each in drivers.offers() if each.key == agent)
        fails_anyway = not offer.is_there and self.cleaned_data.get("when") != LATER
        if not fails_anyway and trust.must_ask(agent, folder):
            text = gettext(
                "%(agent)s does not trust %(folder)s yet. Its settings, hooks and instructions can run code as you."
            )
            self.add_error("trust", text % {"agent": offer.name, "folder": folder})

    def _check_repository(self, folder: str) -> None:
        top = repositories.top_of(folder)
        try:
            if top is None:
                raise ValidationError(gettext("This folder is not a git repository, so it can have no worktree."))
            with wording.as_a_refusal():
                commit = Git(top).commit_id()
            if not commit:
                raise ValidationError(gettext("This repository has no commit yet, so it can have no worktree."))
            if Path(settings.DATA_DIR).resolve().is_relative_to(top):
                raise ValidationError(
                    gettext("Worktrees are kept in rabisite's data folder, which is in this checkout.")
                )
            self.worktree_part.check_settings()
            if "base_branch" not in self.cleaned_data:
                self.cleaned_data["base_branch"] = self.worktree_part.checked_base()
        except ValidationError as error:
            self.add_error("worktree", error)

    def _persona_for(self, folder: str) -> str:
        """The one that was chosen, else the one that works in the repository, else the only one."""
        state = self.state
        if chosen := cleaning.identifier(self.cleaned_data.get("persona", "")):
            if chosen in state.personas:
                return chosen
        elif routed := workspaces.matching(state, folder) or workspaces.matching(
            state, repositories.of(folder).repository
        ):
            return routed.role_ids[0]
        elif state.target.makes_personas:
            return _BUILTIN_PERSONA
        elif len(state.personas) == 1:
            return next(iter(state.personas))
        if state.problem:
            raise ValidationError(str(state.problem))
        text = gettext("Choose the persona that is to own the plan: %(personas)s")
        raise ValidationError(text % {"personas": ", ".join(state.personas)})


def circle_through(start: PlanKey, awaited: list[PlanKey]) -> list[PlanKey]:
    """The plans from `start` back to it, if waiting for `awaited` would close a circle."""
    waiting = Task.objects.filter(source=start.source).exclude(state=Task.State.STARTED)
    return find_circle({each.key: each.awaited for each in waiting} | {start: awaited}, start)


def find_circle(waits: Mapping[PlanKey, list[PlanKey]], start: PlanKey) -> list[PlanKey]:
    ways, seen = [[start]], set()
    for way in ways:
        for key in waits.get(way[-1], ()):
            if key == start:
                return [*way, start]
            if key not in seen:
                seen.add(key)
                ways.append([*way, key])
    return []


def _recent_folders() -> list[str]:
    of_tasks = Task.objects.values_list("folder").annotate(last=Max("created_at")).order_by("-last")
    worked_in = Session.objects.exclude(updated_at=None).values_list("repository")
    of_sessions = worked_in.annotate(last=Max("updated_at")).order_by("-last")
    recent = sorted(
        [*of_tasks[:_FOLDERS_OFFERED], *of_sessions[:_FOLDERS_OFFERED]], key=lambda each: each[1], reverse=True
    )
    of_repeats = Repeat.objects.order_by("-pk").values_list("folder", flat=True)[:_FOLDERS_OFFERED]
    folders = dict.fromkeys([*(folder for folder, _last in recent), *of_repeats])
    return [each for each in folders if os.path.isabs(each) and os.path.isdir(each)]  # noqa: PTH112, PTH117 - These never raise.
