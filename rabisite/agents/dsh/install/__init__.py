"""Putting the bridge into a DSH home and taking it out, with neither Node, pnpm nor symbolic links."""

import contextlib
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
from django.db import Error

from rabisite.agents.dsh import hosts
from rabisite.agents.dsh.install import package
from rabisite.agents.dsh.install.profile import Profile
from rabisite.runtime.datadir import StartError
from rabisite.runtime.files import plain_errors, replace_file
from rabisite.sessions.connecting.remote_site import Site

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
    remarks: list[str]  # for a terminal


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


def add_bridge(
    home: Path, *, autostart: bool, may_disable: Callable[[str], bool], site: Site | None = None
) -> Installed:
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
            hosts.forget(home)
            token = site.token
        else:
            token = hosts.enrol(home, record.token)
        record = Record(token, tuple(dict.fromkeys([*record.disabled, *disabled])))
        replace_file(record_file(home), msgspec.json.encode(record), 0o600)
        for name in disabled:
            profile.switch(name, on=False)
        profile.depend_on(package.NAME, f"file:../../{package.NAME}")
        profile.switch(package.NAME, on=True)
        old_profile = profile.save()
    return Installed(was_active and any(changed), disabled, kept, _about(old_profile))


def remove_bridge(home: Path) -> list[str]:
    """Returns what was done, for a terminal."""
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
        hosts.forget(home)
    if not was_there:
        return [f"There is no bridge in {home}."]
    return [
        f"The bridge is removed from {home}.",
        *_about(old_profile),
        f"Warning: sessions in the modes {' and '.join(package.modes())} need it, and cannot be resumed without it.",
        *(f"{name} is switched on again." for name in restored),
    ]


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


def switch_command(home: Path, profile_name: str, *, on: bool) -> list[str]:
    """Put `/recap` into a profile, or take it out. Returns what was done, for a terminal."""
    # Only DSH knows which bundles a profile needs, so it must exist already.
    names = sorted(each.parent.name for each in home.glob("profiles/*/package.json"))
    if profile_name not in names:
        known = ", ".join(names) or "none"
        raise StartError(f"{home} has no profile {profile_name!r}. It has: {known}. Start it once first.")
    name, profile = package.COMMAND_NAME, Profile.read(home, profile_name)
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
        old_profile = profile.save()
    done = "installed in" if on else "removed from"
    return [f"/recap is {done} the profile {profile_name}. Restart that DSH.", *_about(old_profile)]


def _about(old_profile: Path | None) -> list[str]:
    if old_profile is None:
        return []
    return [f"The profile's package.json as it was is kept at {old_profile}."]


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
