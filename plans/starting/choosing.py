"""The two parts of a task's form that follow from its agent and its folder, and the memory of what was chosen.

A field that is not posted stands for what was chosen last time. A part names what it was drawn for in hidden fields,
since the agent or the folder may have changed since.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from plans.branches import wording
from plans.models import Branch, LastChoices, Order, Repository, Task
from plans.starting import folders, menus, picks, repository_forms
from plans.starting.repository_forms import Findings, RepositoryForm
from rabisite.machine import repositories
from rabisite.machine.git import Git
from rabisite.runtime import cleaning
from rabisite.sessions.choices import Menu, Mode

OTHER_MODEL = "*"  # The option that shows the field in which a model is typed.

_CHOICES = ("model", "effort", "mode")
_NAME_LIMIT = 300


class Option(NamedTuple):
    value: str
    label: str
    is_chosen: bool
    asks_nothing: bool = False


class ChoicesPart:
    """The model, the effort and the permission mode."""

    def __init__(self, posted: Mapping[str, Any], agent: str, folder: str, stored: Order | None) -> None:
        self.agent, self.folder = agent, folder
        self.repository_key = folders.repository_key(folder)
        self.menu = menus.kept(agent, folder)
        self._posted, self._stored = posted, stored
        self._given = self._given_values()
        self.values = self._usual_in(self.repository_key) | self._given
        self.wants_other_model = posted.get("model") == OTHER_MODEL and "model" in self._given
        if "model" in self._given:
            self._drop_effort_of_another_model()

    @property
    def awaits_its_menu(self) -> bool:
        """The page shows the part as it is now, and has come back for the lists."""
        is_shown = (self._posted.get("choices_agent"), self._posted.get("choices_repository"))
        is_waiting = "reading" in self._posted and is_shown == (self.agent, self.repository_key)
        return bool(self.agent and self.menu is None and is_waiting)

    @property
    def models(self) -> list[Option]:
        menu = self.menu or Menu()
        labels = {each.value: each.label for each in menu.models}
        chosen = OTHER_MODEL if self.shows_other_model else self.values["model"]
        if menu.takes_other_models:
            labels[OTHER_MODEL] = _("Another…")
        return self._options(labels, chosen, labels.get(menu.usual.model, menu.usual.model))

    @property
    def shows_other_model(self) -> bool:
        if not (self.menu and self.menu.takes_other_models):
            return False
        is_listed = self.values["model"] in ("", *(each.value for each in self.menu.models))
        return self.wants_other_model or not is_listed

    @property
    def efforts(self) -> list[Option]:
        menu, model = self.menu or Menu(), self.values["model"]
        usual = menu.usual.effort
        if model not in ("", menu.usual.model):
            listed = picks.listed_model(menu, model)
            usual = listed.usual_effort if listed else ""
        return self._options({each: each for each in picks.efforts_of(menu, model)}, self.values["effort"], usual)

    @property
    def modes(self) -> list[Option]:
        menu = self.menu or Menu()
        labels = {each.value: each.label for each in menu.modes}
        options = self._options(labels, self.values["mode"], labels.get(menu.usual.mode, menu.usual.mode))
        if picks.usually_asks_nothing(menu):
            options[0] = options[0]._replace(label=_("Choose…"))
        asking_nothing = {each.value for each in menu.modes if each.asks_nothing}
        return [each._replace(asks_nothing=each.value in asking_nothing) for each in options]

    @property
    def mode(self) -> Mode | None:
        """The one that was chosen."""
        if self.menu is None or not self.values["mode"]:
            return None
        return picks.listed_mode(self.menu, self.values["mode"])

    @property
    def needs_a_mode(self) -> bool:
        return bool(self.menu and picks.usually_asks_nothing(self.menu))

    @property
    def needs_no_menu(self) -> bool:
        """Nothing is chosen, and a command has said in so many words that any mode of its settings will do."""
        return self._takes_any_usual_mode and not any(self.values.values())

    @property
    def _takes_any_usual_mode(self) -> bool:
        return self._given.get("mode") == "" and "choices_agent" not in self._posted

    def settle(self, task: Task, menu: Menu) -> None:
        """Gives the task the agent's own spelling of each choice. A `ValidationError` names the valid ones."""
        if menu != Menu():  # A form that is refused is drawn with it.
            self.menu = menu
        task.model = picks.model(menu, task.model)
        is_unfit = task.effort not in picks.efforts_of(menu, task.model)
        if is_unfit and "effort" not in self._given:  # It was remembered with another model.
            task.effort = ""
        task.effort = picks.effort(menu, task.model, task.effort)
        task.mode = picks.mode(menu, task.mode)
        if not task.mode and picks.usually_asks_nothing(menu) and not self._takes_any_usual_mode:
            text = _("With your settings this agent would ask nothing, so name its permission mode.")
            raise ValidationError(f"{text} {picks.valid([each.value for each in menu.modes])}")

    def _given_values(self) -> dict[str, str]:
        posted = self._posted
        given = {name: _name_in(posted, name) for name in _CHOICES if name in posted}
        if given.get("model") == OTHER_MODEL:
            given["model"] = _name_in(posted, "other_model")
        if posted.get("choices_agent", self.agent) != self.agent:
            return {}
        drawn_for = _name_in(posted, "choices_repository", limit=None)
        if "choices_repository" not in posted or drawn_for == self.repository_key:
            return given
        # The folder has changed. Only what the user has chosen in this form goes along.
        untouched = self._usual_in(drawn_for)
        return {name: value for name, value in given.items() if value != untouched[name]}

    def _usual_in(self, repository_key: str) -> dict[str, str]:
        if self._stored and self._stored.agent == self.agent:
            return {name: getattr(self._stored, name) for name in _CHOICES}
        last = LastChoices.of(self.agent, repository_key)
        return {name: getattr(last, name) for name in _CHOICES}

    def _drop_effort_of_another_model(self) -> None:
        """In a page, where the list of efforts was drawn for the model that was chosen before."""
        if self.menu is None or self._posted.get("efforts_of", self.values["model"]) == self.values["model"]:
            return
        if self.values["effort"] not in picks.efforts_of(self.menu, self.values["model"]):
            self.values["effort"] = ""

    def _options(self, labels: Mapping[str, str], chosen: str, usual: str) -> list[Option]:
        """Empty if there is nothing to choose."""
        if self.menu and not (labels or chosen):
            return []
        first = _("As in your terminal")
        if usual:
            first = _("Default: %(name)s") % {"name": usual}
        return _options_of({"": first, **labels}, chosen, is_whole=self.menu is not None)


class WorktreePart:
    """The base branch, and the repository's settings."""

    def __init__(self, posted: Mapping[str, Any], folder: str, stored: Order | None) -> None:
        self.top = repositories.top_of(folder)
        self.repository = Repository.of(folder)
        self._posted, self._stored = posted, stored
        self._is_current = posted.get("worktree_repository") == self.repository.key

    @cached_property
    def problem(self) -> str:
        """Why git cannot tell what the part is to show."""
        try:
            with wording.as_a_refusal():
                _read = (self._branches, self.findings)
        except ValidationError as error:
            return error.messages[0]
        return ""

    @cached_property
    def findings(self) -> Findings:
        assert self.top
        return Findings.of(self.top)

    @cached_property
    def settings(self) -> RepositoryForm:
        """What was typed for another repository never reaches it."""
        posted = self._posted if self._is_current and self._posted.get("base") else None
        return repository_forms.make(self.repository, self.findings, posted, repository_forms.COMMANDS)

    @property
    def is_unfolded(self) -> bool:
        """The first worktree of a repository is the time to set it up."""
        if self.settings.is_bound and (self.settings.errors or self.settings.has_changed()):
            return True
        tasks = Task.objects.filter(repository_key=self.repository.key, wants_worktree=True)
        return not (self.repository.pk or tasks.exists())

    @property
    def bases(self) -> list[Option]:
        assert self.top
        checked_out = repositories.of(str(self.top)).branch or "HEAD"
        first = _("What is checked out: %(name)s") % {"name": checked_out}
        return _options_of({"": first} | {each: each for each in self._offered_branches}, self._base, is_whole=True)

    def checked_base(self) -> str:
        with wording.as_a_refusal():
            if not self._base:
                return ""
            complaint = _("The repository has no branch “%(name)s”.")
            return picks.one_of(dict.fromkeys(self._offered_branches, ""), self._base, complaint)

    def check_settings(self) -> None:
        if "worktree_repository" not in self._posted:
            return
        if not self._is_current and repository_forms.was_edited(self._posted):
            raise ValidationError(
                _("You changed the commands or files of another repository. Check those of this one.")
            )
        with wording.as_a_refusal():
            if self.settings.is_bound and not self.settings.is_valid():
                raise ValidationError(_("The task was not saved. Check the repository's commands."))

    def store_settings(self) -> None:
        if self._is_current and self.settings.is_bound:
            self.settings.store()

    @cached_property
    def _branches(self) -> list[str]:
        assert self.top
        return list(Git(self.top).branches())

    @property
    def _offered_branches(self) -> list[str]:
        """Those of tasks would crowd the list, so one of them has to be named."""
        of_tasks = set(Branch.objects.filter(task__repository_key=self.repository.key).values_list("name", flat=True))
        return [each for each in self._branches if each not in of_tasks or each == self._base]

    @cached_property
    def _base(self) -> str:
        if "base_branch" in self._posted and (self._is_current or "worktree_repository" not in self._posted):
            return _name_in(self._posted, "base_branch")
        if self._stored and self._stored.repository_key == self.repository.key:
            return self._stored.base_branch
        # A branch is often deleted once it has been merged.
        last = LastChoices.of("", self.repository.key).base_branch
        return last if last and last in self._branches else ""


def names_a_base(posted: Mapping[str, Any]) -> bool:
    """A page also posts the field while it is hidden, which says nothing."""
    return bool(_name_in(posted, "base_branch")) and "worktree_repository" not in posted


@transaction.atomic
def remember(task: Order, menu: Menu) -> None:
    last = LastChoices.of(task.agent, task.repository_key)
    last.model, last.effort = task.model, task.effort
    if not any(each.value == task.mode and each.asks_nothing for each in menu.modes):
        last.mode = task.mode
    last.save()
    if task.wants_worktree:
        LastChoices.objects.filter(repository_key=task.repository_key).update(base_branch=task.base_branch)


def _options_of(labels: Mapping[str, str], chosen: str, *, is_whole: bool) -> list[Option]:
    """A choice that the list lacks stays, so that no other takes its place unseen."""
    options = [Option(value, label, value == chosen) for value, label in labels.items()]
    if chosen not in labels:
        label = _("%(name)s (no longer on offer)") % {"name": chosen} if is_whole else chosen
        options.append(Option(chosen, label, is_chosen=True))
    return options


def _name_in(posted: Mapping[str, Any], field: str, limit: int | None = _NAME_LIMIT) -> str:
    return cleaning.identifier(posted.get(field, ""))[:limit]
