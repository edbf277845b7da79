import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plans import naming
from tests.support.paths import ROOT


def table(name):
    cases = json.loads((ROOT / "tests" / "cases" / f"{name}.json").read_text(encoding="utf-8"))["cases"]
    return pytest.mark.parametrize("case", cases, ids=[case["name"] for case in cases])


@pytest.mark.cases
@table("workspace-path")
def test_workspace_paths(case):
    identity, other = (naming.workspace_identity(case["input"][name]) for name in ("path", "other"))
    assert {"identity": identity, "matches": bool(identity) and identity == other} == case["expected"]


@pytest.mark.cases
@table("title-prefix")
def test_title_prefixes(case):
    assert naming.short_title(case["input"]["title"], bound=case["input"]["bound"]) == case["expected"]


@given(st.lists(st.text("aB果 .", min_size=1).filter(lambda each: each.strip(". ") == each), min_size=1, max_size=4))
def test_every_spelling_of_a_windows_folder_is_one_workspace(parts):
    plain = "D:\\" + "\\".join(parts)
    spellings = [plain, plain.upper() + "\\", "\\\\?\\" + plain, plain.replace("\\", "//"), plain + "\\x\\..\\."]
    assert len(set(map(naming.workspace_identity, spellings))) == 1
    assert naming.workspace_identity(plain + "\\child") != naming.workspace_identity(plain)
