"""`rabisite repository`: a repository's settings. Whoever can open the data folder is the owner."""

import contextlib
import os
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
from django.core.exceptions import ValidationError
from django.db import transaction

from plans.branches import wording
from plans.models import Repository
from plans.models.repositories import COMMAND_LIMIT
from plans.starting import folders
from plans.starting.repository_forms import Findings
from rabisite.cli import typed_text
from rabisite.machine import local_files
from rabisite.runtime import cleaning
from rabisite.runtime.datadir import StartError


def run(
    folder: Path, *, setup: str | None, check: str | None, minutes: int | None, tries: int | None, copy: Sequence[str]
) -> None:
    """What is None or empty stays as it is."""
    with _plain_refusals():
        top = folders.checkout_named(str(folder))
        changes = {
            "setup_command": _command(setup, "--setup"),
            "check_command": _command(check, "--check"),
            "minutes": minutes,
            "mendings": tries,
            "copied": _files(top, copy) if copy else None,
        }
        repository = _change(top, {name: value for name, value in changes.items() if value is not None})
        findings = Findings.of(top)
    _show(repository, findings)


def advise(folder: Path) -> None:
    """For `rabisite start`, in a repository for which nothing has been set."""
    with _plain_refusals():
        top = folders.checkout_named(str(folder))
        repository = Repository.of(str(top))
        if repository.pk:
            return
        command = _suggested_command(repository, Findings.of(top))
    if command:
        click.echo(f"Nothing sets up this repository's worktrees yet. This would:\n  {command}", err=True)


@contextlib.contextmanager
def _plain_refusals() -> Iterator[None]:
    try:
        with wording.as_a_refusal():
            yield
    except ValidationError as error:
        raise StartError(error.messages[0]) from None


@transaction.atomic
def _change(top: Path, changes: dict[str, Any]) -> Repository:
    repository = Repository.of(str(top))
    if changes:
        for name, value in changes.items():
            setattr(repository, name, value)
        repository.store()
    return repository


def _command(typed: str | None, flag: str) -> str | None:
    if typed is None:
        return None
    command = cleaning.lines(typed_text.checked(typed))
    if len(command) > COMMAND_LIMIT:
        raise StartError(f"{flag}: a command has at most {COMMAND_LIMIT} characters.")
    return command


def _files(top: Path, typed: Sequence[str]) -> list[str]:
    given = [cleaning.path(typed_text.checked(each)).replace("\\", "/") for each in typed]
    names = sorted({_path_from(top, each) for each in given if each})
    if names and local_files.has_list(top):
        raise StartError(f"--copy: this repository's {local_files.LIST} says which files are copied.")
    ignored = local_files.wanted(top, names)
    for name in names:
        if name not in ignored:
            raise StartError(f"--copy: {top} has no file {name} that git ignores.")
    return names


def _path_from(top: Path, typed: str) -> str:
    path = Path(os.path.normpath(top / typed))
    if not path.is_relative_to(top):
        raise StartError(f"--copy: {typed} is not in {top}.")
    return path.relative_to(top).as_posix()


def _show(repository: Repository, findings: Findings) -> None:
    copied = ", ".join(repository.copied) or "none"
    if findings.listed is not None:
        copied = f"{', '.join(findings.listed) or 'none'} (from {local_files.LIST})"
    lines = {
        "Repository": repository.folder,
        "Set-up command": repository.setup_command or "none",
        "Check command": repository.check_command or "none",
        "Time limit": f"{repository.minutes} min",
        "Tries after a failed check": repository.mendings,
        "Copied files": copied,
        "Suggested": _suggested_command(repository, findings),
    }
    for label, value in lines.items():
        if value != "":
            click.echo(f"{label + ':':<28}{value}")


def _suggested_command(repository: Repository, findings: Findings) -> str:
    flags = []
    if findings.suggestion and not repository.setup_command:
        flags += ["--setup", findings.suggestion.command]
    if not repository.copied:
        flags += [word for name in findings.env_files for word in ("--copy", name)]
    if not flags:
        return ""
    words = ["rabisite", "repository", repository.folder, *flags]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
