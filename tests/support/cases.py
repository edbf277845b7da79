import json

import pytest

from tests.support.paths import ROOT


def rows(name):
    return json.loads((ROOT / "tests" / "cases" / f"{name}.json").read_text(encoding="utf-8"))["cases"]


def table(name):
    """Runs the test once for each row of the table, as `case`."""
    return pytest.mark.parametrize("case", rows(name), ids=[case["name"] for case in rows(name)])
