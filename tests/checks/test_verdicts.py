"""What is said of a task's checks, and when one is due."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plans.checks.verdicts import Checks, Verdict, verdict_of
from plans.models import CommandRun, Task, TaskResult
from rabisite.sessions.models import Session

NOW = datetime(2027, 1, 4, tzinfo=UTC)


def verdict(
    state="passed",
    checked="a",
    checked_in=1,
    command="test",
    tree="a",
    read_in=1,
    turn=1,
    ending="completed",
    reported="idle",
    hours=1,
    has_worktree=True,
    is_wanted=False,
):
    task = Task(state=Task.State.STARTED, wants_worktree=has_worktree)
    session = Session(reported=reported, ending=ending, ended_seq=turn, ended_at=NOW - timedelta(hours=hours))
    run = CommandRun(state=state, tree=checked, turn=checked_in, command="test") if state else None
    return verdict_of(task, session, command, run, TaskResult(tree=tree, turn=read_in, is_check_wanted=is_wanted), NOW)


@pytest.mark.parametrize(
    ("given_that", "expected"),
    [
        ({}, Verdict.PASSED),
        ({"command": ""}, Verdict.NONE),
        ({"state": ""}, Verdict.DUE),
        ({"state": "", "ending": "aborted"}, Verdict.UNCHECKED),
        ({"state": "too_slow"}, Verdict.FAILED),
        ({"state": "stopped"}, Verdict.UNCHECKED),
        ({"tree": "b"}, Verdict.DUE),
        ({"tree": "b", "hours": 30}, Verdict.OLDER),
        ({"tree": "b", "hours": 30, "is_wanted": True}, Verdict.DUE),
        ({"tree": "b", "has_worktree": False}, Verdict.OLDER),
        ({"tree": ""}, Verdict.OLDER),
        ({"command": "lint"}, Verdict.DUE),
        ({"turn": 2}, Verdict.DUE),
        ({"turn": 2, "read_in": 2}, Verdict.PASSED),
        ({"turn": 2, "read_in": 2, "state": "failed"}, Verdict.DUE),
        ({"reported": "busy"}, Verdict.OLDER),
    ],
    ids=str,
)
def test_the_verdict(given_that, expected):
    assert verdict(**given_that) == expected


@pytest.mark.parametrize(("onto", "turn", "vouches"), [("", 1, True), ("", 2, False), ("a commit", 1, False)])
def test_what_others_change_in_a_shared_checkout_holds_no_waiting_task(onto, turn, vouches):
    run = CommandRun(state="passed", command="test", onto=onto, work_tree="a", turn=1)
    assert Checks(Verdict.OLDER, "test", run, TaskResult(work_tree="b", turn=turn)).vouches_for_the_work == vouches


turns, trees = st.integers(1, 2), st.sampled_from(["a", "b"])


@given(
    st.fixed_dictionaries(
        {
            "state": st.sampled_from(["", *CommandRun.State.values]),
            "checked": trees,
            "checked_in": turns,
            "command": st.sampled_from(["test", "lint"]),
            "tree": trees | st.just(""),
            "read_in": turns,
            "turn": turns,
            "ending": st.sampled_from(["completed", "aborted", "error"]),
            "reported": st.sampled_from(["idle", "busy", "ended"]),
            "hours": st.sampled_from([1, 30]),
            "has_worktree": st.booleans(),
        }
    )
)
def test_checks_pass_only_for_the_tree_and_command_that_passed(case):
    is_exact = (case["state"], case["checked"], case["command"]) == ("passed", case["tree"], "test")
    is_current = case["read_in"] == case["turn"] and case["reported"] != "busy"
    assert (verdict(**case) == Verdict.PASSED) == (is_exact and is_current)
