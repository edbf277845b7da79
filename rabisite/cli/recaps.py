"""`rabisite recap` and `rabisite import-recaps`."""

import re
from pathlib import Path

import click
import httpx
from django.urls import reverse

from rabisite.cli import running_site
from rabisite.runtime import address, cleaning
from rabisite.runtime.datadir import StartError
from recap import config, importing

_MARGIN_SECONDS = 40  # Longer than the site's own limit, so that the site can say why it failed.
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # Control characters, which a terminal would act on.


def show(session_id: str) -> bool:
    """Print the recap, or what stands in for it. Returns whether a model wrote one."""
    try:
        seconds = config.PATIENCE.get() / 1000 + _MARGIN_SECONDS
        response = running_site.post(
            reverse("recap-text"), seconds, params={"sessionId": cleaning.path(session_id)[:1000]}
        )
        result = response.raise_for_status().json()
        click.echo(_CONTROLS.sub("", result["text"]))
    except (httpx.HTTPError, ValueError, LookupError):
        raise StartError(f"rabisite does not answer at {address.own()}. Start it with `rabisite serve`.") from None
    return bool(result["ok"])


def take_over(folder: Path) -> None:
    try:
        result = importing.import_folder(folder)
    except OSError as error:
        raise StartError(f"Cannot read {folder} ({error.strerror}).") from None
    for name, reason in result.refused.items():
        click.echo(f"Skipped {name!r}: {reason}")
    click.echo(f"Recaps imported: {result.added}. Outdated or already here: {result.outdated}.")
