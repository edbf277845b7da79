"""A task's model, effort, mode and base branch."""

import pytest
from django.core.exceptions import ValidationError

from plans.models import Task
from plans.starting import picks
from plans.starting.choosing import ChoicesPart
from rabisite.sessions.choices import Choices, Menu, Mode, Model
from tests.support.checkout import Checkout
from tests.support.waiting import until


@pytest.fixture
def choosy(desk, agent):
    desk.site.set("tasks", acp_agents=f"Stand-in: {agent.command('choosy')}")
    return desk


def drawn_again(desk, fields):
    """The choices, once the page has come back for the agent's lists."""
    _part, shown = desk.part("choices", fields)
    return desk.part("choices", fields | shown)


def test_choices_reach_the_agent_and_are_remembered_but_for_a_mode_that_asks_nothing(choosy, agent, checkout):
    checkout.git("branch", "Release")
    choosy.new("First", model="ＬＡＲＧＥ", effort=" High", mode="accept edits", worktree="on", base_branch="release")
    [heard] = until(lambda: agent.heard("First"))
    assert heard["chosen"] == {"model": "large", "effort": "high", "mode": "edits"}

    kept = choosy.new("Second", mode="yolo", when="later")
    assert choosy.site.page("/session/", as_owner=True, **kept).texts(".chip b") == ["large", "high", "yolo"]
    changing = choosy.site.page("/task/new/", as_owner=True, **kept)
    assert "will ask you nothing" in changing.text("#task-mode-hint")
    assert choosy.site.page("/task/new/", as_owner=True).texts("#task-mode [selected]") == ["Accept edits"]
    third = choosy.new("Third", when="later", worktree="on", mode=None)
    assert [third[name] for name in ("model", "effort", "mode", "base")] == ["large", "high", "edits", "Release"]

    refusals = {
        "low, high": {"effort": "max"},
        "default, edits, yolo": {"mode": "wild"},
        "small, large": {"model": "huge"},
        "Release, trunk": {"worktree": "on", "base_branch": "main"},
        "needs a worktree": {"base_branch": "trunk"},
    }
    for words, fields in refusals.items():
        assert words in choosy.post("Wrong", when="later", **fields).json()["message"]
    assert choosy.site.call(Task.objects.count) == 3


def test_typing_a_folder_starts_no_agent_there_and_only_a_touched_choice_goes_along(choosy, agent, checkout, tmp_path):
    part, fields = drawn_again(choosy, {})
    assert part.texts("#task-mode option") == [
        "As in your terminal",
        "Ask first",
        "Accept edits",
        "YOLO (asks nothing)",
    ]
    assert str(checkout.path) not in [each["cwd"] for each in agent.notes("listing")]

    choosy.new("First", model="small", when="later")
    part, fields = drawn_again(choosy, {})
    assert part.texts("#task-model option") == ["Default: Large", "Small", "Large"]
    assert fields["model"] == ["small"]
    other = Checkout(tmp_path / "other")
    part, fields = drawn_again(choosy, fields | {"folder": str(other.path), "mode": "edits"})
    assert [fields["model"], fields["mode"]] == [[""], ["edits"]]


MENU = Menu(
    (Model("small", "Small"), Model("large", "Large", ("low", "high"))),
    (Mode("ask", "Ask"), Mode("wild", "Wild", asks_nothing=True)),
    Choices("large", "low", "wild"),
    takes_other_models=True,
)


@pytest.mark.parametrize("posted", [{}, {"choices_agent": "any", "mode": ""}], ids=["command", "page"])
def test_a_usual_mode_that_asks_nothing_has_to_be_named(db, posted):
    with pytest.raises(ValidationError, match="Choose from: ask, wild"):
        ChoicesPart(posted, "any", "", None).settle(Task(), MENU)


def test_efforts_follow_the_model():
    assert picks.model(MENU, "my-own") == "my-own"
    assert picks.effort(MENU, "my-own", "HIGH") == "high"
    with pytest.raises(ValidationError, match="none to choose from"):
        picks.effort(MENU, "small", "high")
