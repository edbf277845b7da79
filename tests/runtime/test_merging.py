"""The one rule for two editors."""

from hypothesis import given
from hypothesis import strategies as st

from rabisite.runtime import merging

FIELDS = st.fixed_dictionaries({name: st.sampled_from(["x", "y", "z"]) for name in "abc"})


@given(FIELDS, FIELDS, FIELDS)
def test_a_save_changes_only_what_its_user_changed_and_names_each_conflict(base, mine, theirs):
    edit = merging.merge({"base": merging.begin(base).base}, mine, theirs)
    assert edit.values == {name: theirs[name] if mine[name] == base[name] else mine[name] for name in base}
    three_ways = [name for name in mine if len({base[name], mine[name], theirs[name]}) == 3]
    assert [(each.path, each.mine, each.theirs) for each in edit.conflicts] == [
        ((name,), mine[name], theirs[name]) for name in three_ways
    ]
    assert edit.is_blocked == bool(three_ways)


@given(FIELDS, FIELDS, FIELDS)
def test_a_form_drawn_with_the_merged_values_has_the_same_conflicts(base, mine, theirs):
    first = merging.merge({"base": merging.begin(base).base}, mine, theirs, rebase=True)
    second = merging.merge({"base": first.base, "accepted": first.conflicts_digest}, first.values, theirs)
    assert (second.values, second.conflicts) == (first.values, first.conflicts)
    assert not second.is_blocked


def test_accepting_a_conflict_does_not_accept_a_later_change():
    data = {"base": merging.begin({"a": "first"}).base}
    data["accepted"] = merging.merge(data, {"a": "mine"}, {"a": "theirs"}).conflicts_digest
    assert not merging.merge(data, {"a": "mine"}, {"a": "theirs"}).is_blocked
    assert merging.merge(data, {"a": "mine"}, {"a": "theirs again"}).is_blocked


def test_deleting_what_the_other_edited_is_a_conflict_either_way():
    data, edited = {"base": merging.begin({"rule": {"a": "x"}}).base}, {"rule": {"a": "y"}}
    assert merging.merge(data, {}, edited).is_blocked
    assert merging.merge(data, edited, {}).is_blocked
    assert merging.merge(data, {"rule": {"a": "x"}}, {}).values == {}
