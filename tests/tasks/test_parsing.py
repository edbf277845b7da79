"""The pure parts: a task's text, an agent's command, and circles."""

import graphlib
import itertools

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from plans.starting import checklists
from plans.starting.forms import find_circle
from rabisite.agents.acp.agent import Acp


@pytest.mark.parametrize(
    ("text", "title", "steps"),
    [
        ("Fix it", "Fix it", ["Fix it"]),
        ("\ufeff# Orchard\r\n\r\n- [ ] Dig\r\n  * [X] Sow\r\n1. [] Water", "Orchard", ["Dig", "Sow", "Water"]),
        ("－\u3000［\u3000］\u3000挖坑\n【】种树", "挖坑", ["挖坑", "种树"]),
        ("#12 is broken\n- [x](http://example.org)\n- a plain item", "#12 is broken", ["#12 is broken"]),
        ("Docs\n```md\n- [ ] an example\n```\n- [ ] Real", "Docs", ["Real"]),
    ],
)
def test_it_reads_a_checklist_as_people_write_it(text, title, steps):
    outline = checklists.read(text)
    assert outline.title == title
    assert [each.text for each in outline.steps] == steps


@given(st.lists(st.sampled_from(["- [ ] a", "- [x] b", "```", "# c", "", " ", "- [ ]", "d" * 99, "# "])).map("\n".join))
def test_any_text_gives_a_titled_plan_that_has_all_its_words(text):
    outline = checklists.read(text)
    kept = outline.goal + "".join(each.text for each in outline.steps)
    assert all(kept.count(letter) >= text.count(letter) for letter in "abcd")
    assert bool(outline.title) == bool(text.strip())


@pytest.mark.parametrize(
    ("line", "key", "words"),
    [
        ("Gemini: gemini --acp", "gemini", ("gemini", "--acp")),
        ("My Agent：agent\u3000acp", "my agent", ("agent", "acp")),
        ("dsh --profile=acp", "dsh-acp", ("dsh", "--profile=acp")),
        (r'"C:\Program Files\goose.exe" acp', "goose", (r"C:\Program Files\goose.exe", "acp")),
        (r"C:\bin\kimi.exe $(id) #1", "kimi", (r"C:\bin\kimi.exe", "$(id)", "#1")),
    ],
)
def test_it_reads_an_agents_command(line, key, words):
    program = Acp().commands(f"\ufeff\r\n {line} \r\n")[0]
    assert (program.key, program.words) == (key, words)


@pytest.mark.parametrize(("text", "words"), [('a "b', "not closed"), ("A: x\na: y", "Two agents"), ('""', "Enter a")])
def test_it_names_the_mistake_in_a_command(text, words):
    with pytest.raises(ValidationError, match=words):
        Acp().commands(text)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=15))
def test_no_order_of_additions_gets_a_circle_past_the_check(wanted):
    waits = {}
    for plan, awaited in wanted:
        after = waits | {plan: [*waits.get(plan, ()), awaited]}
        if circle := find_circle(after, plan):
            assert circle[0] == circle[-1] == plan
            assert all(later in after[each] for each, later in itertools.pairwise(circle))
        else:
            graphlib.TopologicalSorter(after).prepare()
            waits = after
