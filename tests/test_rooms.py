"""What `lint-imports` cannot see: who may ask which question, what templates may load, and what tests may import."""

import ast
import re

import pytest

from tests.support.paths import ROOT

SOURCE = [path for top in ("rabisite", "plans", "recap", "speech") for path in (ROOT / top).rglob("*.py")]
TEMPLATES = list((ROOT / "templates").rglob("*.html"))


def files_with(pattern):
    found = (path for path in SOURCE + TEMPLATES if re.search(pattern, path.read_text(encoding="utf-8")))
    return [path.relative_to(ROOT).as_posix() for path in found if "migrations" not in path.parts]


@pytest.mark.parametrize(
    ("pattern", "places"),
    [
        (r"\.(create_plan|patch_plan|send_feedback)\(|manager\.relay\(", ("plans/writing/service.py",)),
        (r"\bis_in_process\b", ("rabisite/manager/", "rabisite/builtin/")),
        (r"agent_type (==|!=|in|not in) |agent\.key (==|!=) ", ("rabisite/agents/",)),
        (r"which\(\"git\"\)|\[\"git\", ", ("rabisite/machine/git.py",)),
        (r"{% load [^%]*\b(speech|recap)\b", ("templates/speech/", "templates/recap/", "templates/pages/")),
    ],
    ids=["writing a plan", "which Manager", "which agent", "running git", "a higher room's tags"],
)
def test_it_is_done_only_in_its_own_room(pattern, places):
    found = files_with(pattern)
    assert found
    assert [name for name in found if not name.startswith(places)] == []


def test_the_session_core_names_no_agent():
    naming = files_with(r"(?i)claude|codex|\bdsh\b|opencode|\bacp\b")
    assert naming
    assert [name for name in naming if name.startswith("rabisite/sessions/")] == []


def imports_in(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = "tests.beside_it" if node.level else node.module
            yield from (f"{package}.{each.name}" for each in node.names)


def test_tests_take_their_helpers_only_from_support():
    files = [path for path in (ROOT / "tests").rglob("*.py") if path.parent.name != "benchmarks"]
    helpers = [(path.name, name) for path in files for name in imports_in(path) if name.startswith("tests.")]
    assert helpers
    assert [(file, name) for file, name in helpers if not name.startswith("tests.support")] == []
