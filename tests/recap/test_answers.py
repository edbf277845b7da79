import pytest
from hypothesis import given
from hypothesis import strategies as st

from recap import answers
from recap.answers import ModelAnswer
from recap.errors import RecapError, RecapFault
from tests.support.cases import table

PIECES = st.sampled_from(
    ["<think>", "</think>", "< Reasoning >", "<th", "ink>", "2.5", ". ", "。", "🎉", " \n", "word"]
)


def outcome(text, finish="stop", limit=1200, stops=()):
    try:
        return {"outcome": "recap", "text": answers.recap_of(ModelAnswer(text, finish), limit, stops)}
    except RecapError as failure:
        return {"outcome": "retry" if failure.fault == RecapFault.BUDGET else "error"}


@pytest.mark.cases
@table("recap-output")
def test_it_cleans(case):
    assert outcome(case["input"]["text"], case["input"]["finish"], case["input"]["maxChars"]) == case["expected"]


@given(st.lists(PIECES, max_size=120).map("".join), st.sampled_from(["stop", "max-tokens"]), st.integers(80, 120))
def test_a_recap_is_one_bounded_line_without_tags_that_cleaning_leaves_alone(text, finish, limit):
    if recap := outcome(text, finish, limit).get("text"):
        assert len(recap) <= limit
        assert [tag for tag in ("<think>", "</think>", "< Reasoning >") if tag in recap] == []
        assert outcome(recap, "stop", limit)["text"] == recap


def test_a_stop_sequence_ends_the_text_but_not_from_inside_thinking():
    said = "<think>END</think>\n\nFixed it\n\nMore END and"
    assert outcome(said, "max-tokens", stops=["END", "\n\n"])["text"] == "Fixed it"


@pytest.mark.parametrize(
    "text",
    ["\ufffd\ufffd a \x00\x01 b.", "@@ ## 12 $$.", "the the " * 40, '{"recap": "Fine."}', "<!DOCTYPE html><p>Hello."],
)
def test_garbage_is_refused(text):
    with pytest.raises(RecapError, match="not readable"):
        answers.refuse_garbage(text)


@pytest.mark.parametrize(
    "text", ["你正在修复导出。12 个测试已通过，下一步是合并。", "[WIP] The export takes 2.5 s. Next, merge #41."]
)
def test_prose_is_neither_garbage_nor_an_echo(text):
    assert answers.refuse_garbage(text) is None
    assert answers.refuse_an_echo(text, f"Some input. {text}") is None
