"""Tasks that wait: for other plans, for room in their repository, and under the limits of rules."""

from pathlib import Path

import pytest

from tests.support.commands import call_command
from tests.support.waiting import quiet, until

pytestmark = pytest.mark.served


def test_a_task_starts_once_from_the_work_that_it_waited_for(desk, agent, checkout):
    first = desk.new("Dig\ndo: write hole deep\ndo: finish\ndo: hold dug\ndo: write late edit", worktree="on")
    other = desk.new("Buy\ndo: write tree pear\ndo: finish", worktree="on")
    flags = ["--after", first["planId"], "--after", other["planId"], "--worktree", "--in", checkout.path]
    last = {
        "roleId": "default",
        "planId": call_command(desk.site.folder, "start", *flags, "Plant\ndo: finish").stdout.strip(),
    }
    until(lambda: agent.notes("child"))
    desk.wait_because(last, "It waits for “Dig”.")
    assert "It waits for “Dig”." in desk.site.page("/workspace/", path=str(checkout.path)).text("#workspace-tasks")
    assert desk.site.page("/", q="Plant").text(f".results [data-key='default/{last['planId']}'] .badge") == "Queued"
    assert desk.site.drawn(**last).text("#heading .badge") == "Queued"
    agent.release("dug")
    desk.wait_for(last, "finished")
    [heard] = agent.heard("Plant")
    assert {"hole", "late", "tree"} <= {each.name for each in Path(heard["cwd"]).iterdir()}
    assert not Path(heard["cwd"]).is_relative_to(checkout.path)
    assert checkout.git("status", "--porcelain") == b""
    assert "Sent · From the queue" in desk.receipts(last)


def test_a_repository_has_a_limit_and_a_checkout_takes_one_task_at_a_time(desk, agent):
    desk.new("One\ndo: hold one\ndo: finish")
    two = desk.new("Two\ndo: finish", when="queue")
    desk.wait_because(two, "Another session works in its folder: One")
    desk.new("Three\ndo: hold three\ndo: finish", when="queue", worktree="on")
    four = desk.new("Four\ndo: finish", when="queue", worktree="on")
    desk.wait_because(four, "as many sessions as it may")
    assert len(agent.notes("prompt")) == 2
    agent.release("one")
    desk.wait_for(four, "finished")
    assert [each["prompt"].split("\n")[2] for each in agent.notes("prompt")] == ["One", "Three", "Two", "Four"]
    agent.release("three")


def test_a_circle_is_refused_by_name(desk):
    hen = desk.new("Hen", when="later")
    egg = desk.new("Egg", when="later", after=[hen])
    chick = desk.new("Chick", when="later", after=[egg])
    refused = desk.post("", {"roleId": "default", "planId": hen["planId"]}, after=desk.choice_for(chick))
    assert refused.json()["message"] == "These plans would wait for each other: Hen → Chick → Egg → Hen"


def test_a_failed_plan_holds_those_behind_it_until_it_is_mended(desk, agent):
    first = desk.new("Fragile\ndo: finish\ndo: crash")
    second = desk.new("Behind fragile\ndo: finish", after=[first])
    desk.wait_because(second, "“Fragile” failed")
    assert agent.heard("Behind") == []
    desk.reply(first["sessionId"], "Again")
    desk.wait_for(second, "finished")


def test_stop_starts_neither_a_task_that_follows_nor_one_that_waits_for_the_folder(desk, agent):
    first = desk.new("Hasty\ndo: hold queued\ndo: finish\ndo: ask rm")
    behind, beside = desk.new("Behind hasty", after=[first]), desk.new("Beside hasty", when="queue")
    agent.release("queued")
    desk.wait_for_state(first["sessionId"], "Blocked on you")
    assert call_command(desk.site.folder, "stop", first["sessionId"]).stdout == "Stopped.\n"
    desk.wait_because(behind, "you stopped the last turn of “Hasty”")
    assert quiet(lambda: len(agent.notes("prompt"))) == 1
    desk.wait_because(beside, "Another session works in its folder: Hasty")


def test_a_rejected_plan_holds_those_behind_it(desk, agent):
    first = desk.new("Risky\ndo: gate")
    second = desk.new("Behind risky", after=[first])
    panel = until(lambda: (page := desk.site.drawn(first["sessionId"])).all("[value=rejected]") and page)
    desk.site.submit(panel, "form:has([value=rejected])", verdict="rejected", text="No.")
    desk.wait_because(second, "“Risky” was rejected")
    assert agent.heard("Behind") == []


def test_a_task_in_the_checkout_waits_for_the_merge_and_a_worktree_for_the_commit(desk, agent, checkout):
    first = desk.new("In a worktree\ndo: write a 1\ndo: finish", worktree="on")
    second = desk.new("In the checkout\ndo: write b 2\ndo: finish", after=[first])
    third = desk.new("Last\ndo: finish", after=[second], worktree="on")
    desk.wait_because(second, "“In a worktree” is merged")
    desk.submit(first, "#merge")
    desk.wait_because(third, "“In the checkout” is committed")
    checkout.commit()
    desk.wait_for(third, "finished")
    assert {"a", "b"} <= {each.name for each in Path(agent.heard("Last")[0]["cwd"]).iterdir()}


def test_stop_all_holds_the_queue_and_not_a_start_by_hand(desk, agent):
    assert desk.site.owner.post("/advance/brake/", data={"do": "stop"}).status_code < 400
    queued = desk.new("Braked\ndo: finish", when="queue", worktree="on")
    desk.wait_because(queued, "Everything automatic is stopped.")
    desk.new("By hand\ndo: finish")
    assert quiet(lambda: len(agent.notes("prompt"))) == 1
    assert desk.site.owner.post("/advance/brake/", data={"do": "resume"}).status_code < 400
    desk.wait_for(queued, "finished")


@pytest.mark.parametrize(
    ("limit", "words"),
    [({"quiet_from": "00:00", "quiet_until": "23:59:59"}, "quiet hours"), ({"daily_budget": 1}, "daily sends")],
)
def test_the_repositorys_quiet_hours_and_budget_hold_the_queue(desk, agent, checkout, limit, words):
    desk.wait_for(desk.new("Earlier\ndo: finish", worktree="on"), "finished")
    form = until(lambda: (page := desk.site.page("/advance/settings/", path=str(checkout.path))).all("#rules") and page)
    assert desk.site.submit(form, "#rules", as_owner=True, **limit).status == 200
    desk.wait_because(desk.new("Limited", when="queue"), words)
    assert agent.heard("Limited") == []
