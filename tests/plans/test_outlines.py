"""Merging a person's edit of a plan with the agent's."""

from hypothesis import given
from hypothesis import strategies as st

from plans.editing import outlines, wording
from plans.editing.outlines import Outline, OutlineStep
from rabisite.manager import decisions


def outline(ids, **titles):
    return Outline("Plan", "Goal", "active", {key: OutlineStep(titles.get(key, key)) for key in ids})


def edits(new):
    """Any choice and order of the base's steps and of these new ones, with some titles changed."""
    ids = st.lists(st.sampled_from("abcd" + new), unique=True)
    return st.builds(lambda keys, reworded: outline(keys, **dict.fromkeys(reworded, new)), ids, ids)


BASE = outline("abcd")


@given(edits("xy"))
def test_an_edit_that_meets_no_other_is_kept_exactly(edit):
    for sides in ((edit, BASE), (BASE, edit), (edit, edit)):
        merged, merge = outlines.merge(BASE, *sides)
        assert merged.is_same_as(edit)
        assert not merge.conflicts


@given(edits("xy"), edits("pq"))
def test_no_step_that_either_side_wrote_is_lost_without_a_conflict(mine, theirs):
    merged, merge = outlines.merge(BASE, mine, theirs)
    in_conflict = {each.path[1] for each in merge.conflicts if each.path[0] == "steps"}
    for key, step in mine.steps.items():
        assert step == BASE.steps.get(key) or merged.steps[key] == step
    for key, step in theirs.steps.items():
        assert step == BASE.steps.get(key) or key in in_conflict or merged.steps[key] == step
    assert merge.is_blocked == bool(merge.conflicts)
    assert not outlines.merge(BASE, mine, theirs, merge.conflicts_digest)[1].is_blocked


def test_a_new_order_and_a_new_step_are_both_kept():
    assert list(outlines.merge(BASE, outline("dabc"), outline("abxcd"))[0].steps) == list("dabxc")


def test_a_long_edit_still_fits_into_one_comment():
    text = wording.message(BASE, outline([f"😀 {number}" * 30 for number in range(100)]))
    assert decisions.length(text) <= decisions.TEXT_LIMIT
    assert text.endswith("Read the plan.")
