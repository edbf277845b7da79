import pytest

from rabisite.manager import features
from rabisite.manager.authoring import Author


@pytest.mark.parametrize("goal", ["Make it faster. " * 6, "快" * 81, "🎉" * 41, "Two\nlines"])
def test_rabi_gets_a_goal_that_it_takes_and_the_first_step_keeps_the_whole(goal):
    plan = Author(features.NEWER, {}, "now").plan("Export", goal, ["Measure"])
    assert len(plan["focus"].encode("utf-16-le")) <= 160
    assert "\n" not in plan["focus"]
    assert plan["steps"][0]["detail"] == goal


@pytest.mark.parametrize(("kind", "goal"), [(features.NEWER, "快" * 80), (features.BUILTIN, "快" * 500)])
def test_a_goal_that_fits_stays_as_it_is(kind, goal):
    plan = Author(kind, {}, "now").plan("Export", goal, ["Measure"])
    assert plan["focus"] == goal
    assert "detail" not in plan["steps"][0]
