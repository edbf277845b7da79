"""Putting the bridge into a DSH home and taking it out, with neither Node, pnpm nor symbolic links."""

import contextlib
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
from django.db import Error

from rabisite.agents.dsh import hosts
from rabisite.agents.dsh.install import package
from rabisite.agents.dsh.install.profile import Profile, replace_file
from rabisite.agents.dsh.install.remote_site import Site
from rabisite.runtime.datadir import StartError

AGENT_PLUGIN, RECAP_PLUGIN = "dsh-rabiroute-agent", "@dsh-external/dsh-session-recap"
# The plugins whose work rabisite does.
REFERENCES = (AGENT_PLUGIN, RECAP_PLUGIN)


class Record(msgspec.Struct, frozen=True):
    """The bridge's token. It is kept apart from the package, which DSH serves, in a file for the owner only."""

    token: str = ""
    disabled: tuple[str, ...] = ()  # reference plugins that `--remove` switches on again


@dataclass(frozen=True)
class Installed:
    needs_restart: bool
    disabled: list[str]
    kept: list[str]
    old_profile: Path | None


@dataclass(frozen=True)
class Removed:
    restored: list[str]  # the plugins that are switched on again
    old_profile: Path | None


def record_file(home: Path) -> Path:
    return home / f"{package.NAME}.json"


def read_record(home: Path) -> Record:
    try:
        return msgspec.json.decode(record_file(home).read_text(encoding="utf-8-sig"), type=Record)
    except (OSError, ValueError):
        return Record()


def copies(home: Path) -> tuple[Path, Path]:
    """Where pnpm would take the package from, should it ever run in this profile; and where DSH loads it."""
    return home / package.NAME, home / "profiles" / "web" / "node_modules" / package.NAME


def install(home: Path, *, autostart: bool, may_disable: Callable[[str], bool], site: Site | None = None) -> Installed:
    with plain_errors(home):
        profile, record = Profile.read(home), read_record(home)
        was_active = package.NAME in profile.bundles
        present = [name for name in REFERENCES if name in profile.bundles]
        disabled = [name for name in present if may_disable(name)]
        kept = [name for name in present if name not in disabled]
        files = package.files(
            home, record_file(home), autostart=autostart, beside=kept, origin=site.origin if site else ""
        )
        changed = [_write_package(folder, files) for folder in copies(home)]
        if site:
            hosts.forget(str(home))
        token = site.token if site else hosts.enrol(str(home), record.token)
        record = Record(token, tuple(dict.fromkeys([*record.disabled, *disabled])))
        replace_file(record_file(home), msgspec.json.encode(record), 0o600)
        for name in disabled:
            profile.switch(name, on=False)
        profile.depend_on(package.NAME, f"file:../../{package.NAME}")
        profile.switch(package.NAME, on=True)
        old_profile = profile.save()
    return Installed(was_active and any(changed), disabled, kept, old_profile)


def remove(home: Path) -> Removed | None:
    """None if the bridge was not there."""
    old_profile = None
    with plain_errors(home):
        profile, record = Profile.read(home), read_record(home)
        was_there = package.NAME in profile.bundles or record_file(home).exists()
        restored = [name for name in record.disabled if name in profile.manifest.get("dependencies", {})]
        if profile.original is not None:
            profile.switch(package.NAME, on=False)
            profile.depend_on(package.NAME, None)
            for name in restored:
                profile.switch(name, on=True)
            old_profile = profile.save()
        for folder in copies(home):
            _delete(folder)
        with contextlib.suppress(OSError):  # Only if nothing else is in it.
            copies(home)[1].parent.rmdir()
        record_file(home).unlink(missing_ok=True)
        (home / f"{package.NAME}-cancelled.txt").unlink(missing_ok=True)  # The bridge writes it while DSH stops.
    with contextlib.suppress(Error):  # The bridge is out, whatever has become of the database.
        hosts.forget(str(home))
    return Removed(restored, old_profile) if was_there else None


def other_profile(home: Path, name: str) -> Profile:
    """Only DSH knows which bundles a profile needs, so it must exist already."""
    names = sorted(each.parent.name for each in home.glob("profiles/*/package.json"))
    if name not in names:
        raise StartError(f"{home} has no profile {name!r}. It has: {', '.join(names) or 'none'}. Start it once first.")
    return Profile.read(home, name)


def profiles_with_command(home: Path) -> list[str]:
    return sorted(each.parent.name for each in home.glob(f"profiles/*/{package.COMMAND_NAME}"))


def has_autostart(home: Path) -> bool:
    """Whether the bridge that is installed has DSH start the site."""
    with contextlib.suppress(OSError):
        return b'"autostart"' in (copies(home)[0] / "cordis.patch.yml").read_bytes()
    return False


def is_current(home: Path) -> bool:
    """Whether installing again would give DSH the same code."""
    with contextlib.suppress(OSError):
        return package.version().encode() in (copies(home)[1] / "package.json").read_bytes()
    return False


def switch_command(profile: Profile, *, on: bool) -> Path | None:
    """Put `/recap` into the profile, or take it out. Returns where its old `package.json` is kept."""
    name = package.COMMAND_NAME
    with plain_errors(profile.folder):
        if on and RECAP_PLUGIN in profile.bundles:
            raise StartError(f"This profile has {RECAP_PLUGIN}, whose /recap would collide with ours. Remove it first.")
        for folder in (profile.folder / name, profile.folder / "node_modules" / name):
            if on:
                _write_package(folder, package.command_files())
            else:
                _delete(folder)
        profile.depend_on(name, f"file:./{name}" if on else None)
        profile.switch(name, on=on)
        return profile.save()


def _write_package(folder: Path, files: Mapping[str, bytes]) -> bool:
    """Returns whether anything differed."""
    found = {each.relative_to(folder).as_posix(): each.read_bytes() for each in folder.rglob("*") if each.is_file()}
    for name in found.keys() - files.keys():
        (folder / name).unlink()
    for name, content in files.items():
        if found.get(name) != content:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            replace_file(folder / name, content)
    return found != files


def _delete(folder: Path) -> None:
    if folder.is_symlink():  # pnpm may have made it one.
        folder.unlink()
    elif folder.exists():
        shutil.rmtree(folder)


@contextlib.contextmanager
def plain_errors(home: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StartError(f"Cannot change {error.filename or home} ({error.strerror or error}).") from None
