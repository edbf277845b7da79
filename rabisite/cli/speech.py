"""`rabisite install-speech`."""

import asyncio

import click

from rabisite.runtime.datadir import StartError
from speech.engines import installed
from speech.engines.downloads import Download

_LOOK_SECONDS = 1


def install() -> bool:
    """Returns whether everything is there now."""
    if not installed.has_engines():
        raise StartError(installed.what_is_missing())
    download = Download()
    asyncio.run(_follow(download))
    for name, reason in download.failures.items():
        click.echo(f"Could not install {name}: {reason}")
    click.echo(f"Voices: {', '.join(each.name for each in installed.voices()) or 'none'}")
    click.echo(f"Whisper: {installed.whisper() or 'none'}")
    return not download.failures


async def _follow(download: Download) -> None:
    task, said = asyncio.create_task(download.run()), ""
    while not (await asyncio.wait([task], timeout=_LOOK_SECONDS))[0]:
        line = f"{download.name}: {download.done // 10**6} of {download.total // 10**6} MB"
        if line != said and download.total > 10**6:
            click.echo(said := line)
    task.result()
