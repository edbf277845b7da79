"""What `lint-imports` cannot see: who may ask which question, and what templates may load."""

import re

import pytest

from tests.support.paths import ROOT

SOURCE = [path for top in ("rabisite", "plans", "recap", "speech") for path in (ROOT / top).rglob("*.py")]
TEMPLATES = list((ROOT / "templates").rglob("*.html"))
SAMPLE_DRIVER = "rabisite/builtin/sample/driver.py"


def files_with(pattern):
    found = (path for path in SOURCE + TEMPLATES if re.search(pattern, path.read_text(encoding="utf-8")))
    return [path.relative_to(ROOT).as_posix() for path in found if "migrations" not in path.parts]


@pytest.mark.parametrize(
    ("pattern", "places"),
    [
        (r"\.(create_plan|patch_plan|send_feedback)\(|manager\.relay\(", ("plans/writing/service.py",)),
        (r"\bis_in_process\b", ("rabisite/manager/", "rabisite/builtin/")),
        (r"agent_type (==|!=|in|not in) |\b(Dsh|Hooks|Relayed)Driver\b", ("rabisite/host/", SAMPLE_DRIVER)),
        (r"which\(\"git\"\)|\[\"git\", ", ("rabisite/machine/git.py",)),
        (r"{% load [^%]*\b(speech|recap)\b", ("templates/speech/", "templates/recap/", "templates/pages/")),
    ],
    ids=["writing a plan", "which Manager", "which agent", "running git", "a higher room's tags"],
)
def test_it_is_done_only_in_its_own_room(pattern, places):
    found = files_with(pattern)
    assert found
    assert [name for name in found if not name.startswith(places)] == []
