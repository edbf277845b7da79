"""Build hook: compile the translations without gettext, and put templates and static files in the wheel."""

from pathlib import Path
from typing import Any

import polib
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Assets(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for source in Path(self.root, "rabisite", "locale").rglob("*.po"):
            polib.pofile(str(source)).save_as_mofile(str(source.with_suffix(".mo")))
        if version != "editable":  # An editable install reads them from the checkout.
            build_data["force_include"].update({name: f"rabisite/{name}" for name in ("templates", "static")})
