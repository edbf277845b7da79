"""The bridge as a DSH package: its shipped files, and the patch that tells it about this site."""

import hashlib
import json
import sys
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from rabisite import __version__
from rabisite.agents.dsh import frames, link
from rabisite.clients import site_access
from rabisite.runtime import address
from rabisite.runtime.own_program import typed

NAME = "rabisite-bridge"
COMMAND_NAME = "rabisite-recap"

Row = dict[str, Any]

_SOURCE = Path(__file__).parents[1] / "bridge"
_SHARED = Path(settings.ASSETS_DIR, "static", "shared")  # What the host's pages and the site's own both run.
_additions: list[tuple[str, Callable[[], tuple[Row, list[Row]]]]] = []


def extend(addition: Callable[[], tuple[Row, list[Row]]], *, replaces: str) -> None:
    """Let a higher room add to the bridge's configuration, and add rows to its patch, in place of a plugin."""
    _additions.append((replaces, addition))


@cache
def version() -> str:
    """It differs whenever installing again would give the host other code."""
    content = repr([sorted(_shipped().items()), [addition() for _, addition in _additions]])
    return f"{__version__}+{hashlib.sha256(content.encode()).hexdigest()[:10]}"


def modes() -> list[str]:
    """Those that the bridge adds to DSH."""
    return [mode for _, addition in _additions for mode in addition()[0].get("agent", {}).get("modes", ())]


def files(home: Path, record: Path, *, autostart: bool, beside: Collection[str], origin: str) -> dict[str, bytes]:
    """`beside` names the reference plugins that stay on, and so go on doing their own work."""
    config: Row = {
        "protocol": link.PROTOCOL,
        "version": version(),
        "recordFile": str(record),
        "addressFile": str(address.file()),
        "frameSecretFile": str(frames.secret_file()),
        "address": address.own(),
        "commands": {"serve": typed("serve", *_port()), "install": typed("install-bridge", "--dsh-home", str(home))},
    }
    if origin:  # The site is on another machine.
        config |= {"address": origin, "addressFile": "", "frameSecretFile": "", "commands": {}}
    if autostart:
        command = [sys.executable, "-m", "rabisite", "serve", "--no-browser", "--data-dir", str(settings.DATA_DIR)]
        config["autostart"] = {"command": [*command, *_port()], "folder": str(settings.DATA_DIR)}
    rows = [{"id": NAME, "name": NAME, "config": config}]
    for more_config, more_rows in (addition() for plugin, addition in _additions if plugin not in beside):
        config |= more_config
        rows += more_rows
    manifest = json.loads(_shipped()["package.json"]) | {"version": version()}
    return _shipped() | _described(manifest, rows)


def command_files() -> dict[str, bytes]:
    """A package with `/recap` alone, for a profile that has no web page."""
    config = {
        "addressFile": str(address.file()),
        "tokenFile": str(Path(settings.DATA_DIR, site_access.TOKEN_FILE)),
        "serve": typed("serve", *_port()),
    }
    manifest: Row = {"name": COMMAND_NAME, "version": version(), "private": True, "type": "module"}
    manifest["exports"] = {".": "./command.js", "./package.json": "./package.json"}
    manifest["dsh"] = {"bundle": {"patch": "./cordis.patch.yml"}}
    code = {name: each for name, each in _shipped().items() if name == "command.js" or name.startswith("host/")}
    return code | _described(manifest, [{"id": COMMAND_NAME, "name": COMMAND_NAME, "config": config}])


def _described(manifest: Row, rows: list[Row]) -> dict[str, bytes]:
    written = {"package.json": manifest, "cordis.patch.yml": [{"insert": rows}]}  # JSON is YAML too.
    return {name: json.dumps(value, indent=2, ensure_ascii=False).encode() for name, value in written.items()}


def _shipped() -> dict[str, bytes]:
    own = {each.relative_to(_SOURCE).as_posix(): each.read_bytes() for each in _SOURCE.rglob("*") if each.is_file()}
    return own | {f"ui/{each.name}": each.read_bytes() for each in _SHARED.iterdir()}


def _port() -> list[str]:
    port = urlsplit(address.own()).port
    return [] if port == address.DEFAULT_PORT else ["--port", str(port)]
