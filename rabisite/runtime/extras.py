"""The command that adds an extra to this installation, whichever tool made that."""

import importlib.metadata
import importlib.util
import json
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

# A module of each extra. pipx and uv install the tool afresh, so the command must also name those that are there.
_MODULES = {"speech": "faster_whisper", "team": "channels_redis"}


def command_for(extra: str) -> str:
    recorded = None
    for distribution in importlib.metadata.distributions(name="rabisite"):
        recorded = recorded or distribution.read_text("direct_url.json")
    present = [name for name, module in _MODULES.items() if importlib.util.find_spec(module)]
    return command_in(Path(sys.prefix), recorded, ",".join(dict.fromkeys([extra, *present])))


def command_in(prefix: Path, recorded: str | None, extras: str) -> str:
    """`recorded` is the installer's note of its source. No index has rabisite, so the name alone would not do."""
    origin: dict[str, Any] = (
        json.loads(recorded)
        if recorded
        else {"url": Path(__file__).parents[2].as_uri(), "dir_info": {"editable": True}}
    )
    if "vcs_info" in origin:
        wanted = f'"rabisite[{extras}] @ {origin["vcs_info"]["vcs"]}+{origin["url"]}"'
    elif origin["url"].startswith("file:"):
        wanted = f'"{url2pathname(urlsplit(origin["url"]).path)}[{extras}]"'
    else:
        wanted = f'"rabisite[{extras}] @ {origin["url"]}"'
    if origin.get("dir_info", {}).get("editable"):
        wanted = f"-e {wanted}"
    if (prefix / "uv-receipt.toml").exists():
        return f"uv tool install --force {wanted}"
    if (prefix / "pipx_metadata.json").exists():
        return f"pipx install --force {wanted}"
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    if importlib.util.find_spec("pip"):
        return f"{python} -m pip install --prefer-binary {wanted}"
    return f"uv pip install --python {python} {wanted}"
