"""The form of a repository's settings. Its own page has all of it, and a task's form the commands and the files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from django import forms
from django.db import transaction

from plans.models import Repository
from rabisite.machine import local_files, lock_files
from rabisite.machine.lock_files import Suggestion
from rabisite.runtime import cleaning, merging
from rabisite.runtime.forms import MergingForm

COMMANDS = ("setup_command", "check_command")
EVERYTHING = (*COMMANDS, "minutes", "mendings")

_COPY = "copy:"  # With a file's path, the name of its checkbox.


@dataclass(frozen=True)
class Findings:
    """What a checkout's files suggest. They are only shown, since an agent may have written them."""

    suggestion: Suggestion | None
    listed: list[str] | None  # What `.worktreeinclude` names. None without that file.
    env_files: list[str]

    @classmethod
    def of(cls, top: Path) -> "Findings":
        if local_files.has_list(top):
            return cls(lock_files.suggest(top), local_files.wanted(top, ()), [])
        return cls(lock_files.suggest(top), None, local_files.env_files(top))


class RepositoryForm(MergingForm):
    instance: Repository

    @property
    def file_fields(self) -> list[forms.BoundField]:
        return [each for each in self if each.name.startswith(_COPY)]

    def clean_setup_command(self) -> str:
        return cleaning.lines(self.cleaned_data["setup_command"])

    def clean_check_command(self) -> str:
        return cleaning.lines(self.cleaned_data["check_command"])

    @transaction.atomic
    def store(self) -> None:
        """Only what its user has changed, so that a change since the form was checked stays too."""
        if not self.changed_data:
            return
        repository = Repository.of(self.instance.folder)
        copied = set(repository.copied)
        for name in self.changed_data:
            if not name.startswith(_COPY):
                setattr(repository, name, self.cleaned_data[name])
            elif self.cleaned_data[name]:
                copied.add(name.removeprefix(_COPY))
            else:
                copied.discard(name.removeprefix(_COPY))
        repository.copied = sorted(copied)
        repository.store()


def make(repository: Repository, findings: Findings, posted: Any, fields: Sequence[str]) -> RepositoryForm:
    """Each file is a field, so that two editors' choices are merged file by file."""
    offered = [] if findings.listed is not None else sorted({*repository.copied, *findings.env_files})
    boxes = {
        _COPY + name: forms.BooleanField(required=False, label=name, initial=name in repository.copied)
        for name in offered
    }
    with_files = type("RepositoryForm", (RepositoryForm,), boxes)
    form_class = forms.modelform_factory(Repository, with_files, list(fields))
    return cast(RepositoryForm, form_class(posted, instance=repository))


def was_edited(posted: Mapping[str, Any]) -> bool:
    """Whether a posted form differs from how it was drawn."""
    drawn = merging.base_in(posted)
    typed = {name: cleaning.lines(posted.get(name, "")) for name in COMMANDS}
    ticked = {name: name in posted for name in drawn if name.startswith(_COPY)}
    return bool(drawn) and merging.base_in({"base": merging.begin(typed | ticked).base}) != drawn
