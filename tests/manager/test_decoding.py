import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rabisite.manager import ManagerError, decisions, decoding, wire
from tests.support import shapes

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(max_codepoint=0xDFFF)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)
STEPS = shapes.steps(approvalRequest=shapes.REQUEST, questions=[shapes.QUESTION])
PLAN = shapes.detail(
    {"id": "p", "title": "T", "role": "approval", "currentStepId": "do", "steps": STEPS, "keywords": ["a"]}
    | {"taskBinding": shapes.binding("s"), "updatedAt": "2026-01-01T00:00:00Z"},
    "newer",
)


def places(value, path=()):
    yield path
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield from places(item, (*path, key))


@given(st.sampled_from([path for path in places(PLAN) if path and path[0] not in ("id", "taskBinding")]), JSON)
def test_any_one_bad_value_leaves_the_plan_and_its_binding(path, value):
    plan = target = json.loads(json.dumps(PLAN))
    for key in path[:-1]:
        target = target[key]
    target[path[-1]] = value
    found = decoding.require(decoding.parse(json.dumps(plan).encode()), wire.Plan)
    assert (found.id, found.task_binding.session_id) == ("p", "s")
    assert wire.load(wire.dump(found), wire.Plan) == found
    assert found.summary().id == "p"
    decisions.ask_of(found)


@given(st.binary(max_size=40))
def test_any_bytes_parse_or_fail_by_name(body):
    try:
        json.dumps(decoding.parse(body), ensure_ascii=False).encode()
    except ManagerError as error:
        assert error.problem.cause == "not_json"


def test_half_an_emoji_becomes_a_replacement_mark():
    assert decoding.parse(rb'["ok \ud83d\ude00", "cut \ud83d", "nul \u0000"]') == ["ok 😀", "cut �", "nul �"]


@pytest.mark.parametrize("text", ["", "soon", "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59Z"])
def test_an_unusable_time_is_none(text):
    assert decoding.moment(text) is None
