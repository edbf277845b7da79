import pytest
from hypothesis import given
from hypothesis import strategies as st

from plans.lookup import naming
from rabisite.runtime import paths
from tests.support.cases import table


@pytest.mark.cases
@table("workspace-path")
def test_workspace_paths(case):
    identity, other = (paths.workspace_identity(case["input"][name]) for name in ("path", "other"))
    assert {"identity": identity, "matches": bool(identity) and identity == other} == case["expected"]


@pytest.mark.cases
@table("title-prefix")
def test_title_prefixes(case):
    assert naming.short_title(case["input"]["title"], bound=case["input"]["bound"]) == case["expected"]


@given(st.lists(st.text("aB果 .", min_size=1).filter(lambda each: each.strip(". ") == each), min_size=1, max_size=4))
def test_every_spelling_of_a_windows_folder_is_one_workspace(parts):
    plain = "D:\\" + "\\".join(parts)
    spellings = [plain, plain.upper() + "\\", "\\\\?\\" + plain, plain.replace("\\", "//"), plain + "\\x\\..\\."]
    assert len(set(map(paths.workspace_identity, spellings))) == 1
    assert paths.workspace_identity(plain + "\\child") != paths.workspace_identity(plain)
