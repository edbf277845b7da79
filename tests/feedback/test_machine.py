"""Agent edits, decisions, restarts and lost replies in drawn and in listed orders, counted at the model."""

import itertools
import json
from functools import partial

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.support.agent import Agent
from tests.support.bridge import install
from tests.support.feedback import ASK, COMMENT, Plan
from tests.support.inboxes import Inboxes
from tests.support.served import ServedSite
from tests.support.site import QUICK
from tests.support.waiting import until

STEPS = [{"id": name, "title": name, "approvalRequest": {"request": "first"}} for name in "abc"]
EDITS = [
    {"completedAt": "now"},
    {"completedAt": "now", "detail": "More."},
    {"title": "Another"},
    {"detail": "Carefully."},
    {"approvalRequest": None},
    {"approvalRequest": {"request": "first", "responseStatus": "pending"}},
    {"approvalRequest": {"request": "second"}},
    {"questions": [{"id": "q", "prompt": "Why?"}]},
    {"questions": [{"id": "q", "prompt": "Why?"}, {"id": "r", "prompt": "When?"}]},
]
VERDICTS = st.sampled_from(["approved", "approved", "changes_requested", "rejected"])


def text_of(step):
    return step["title"], step.get("detail", ""), step["approvalRequest"]["request"]


def text_on(page):
    """What the user reads before they decide."""
    exact = [each.get_text() for each in page.all("#ask :is([data-key=step], .request, .contract) .exact")]
    title, request, *detail = exact
    return title, "".join(detail), request


class Loop(RuleBasedStateMachine):
    def __init__(self, world):
        super().__init__()
        self.world, self.numbers = world, itertools.count()
        self.plan = Plan(world.site, Agent(world.site.origin))
        self.dsh = Inboxes(world.site, world.token, self.plan.session_id)
        self.old_page = self.plan.patch(steps=STEPS, currentStepId="a")
        self.approved, self.notes = {}, []

    def teardown(self):
        try:
            self.everything_arrives_in_the_end()
        finally:
            self.dsh.disconnect()
            self.plan.agent.http.close()

    def stored(self):
        return self.plan.agent.read(self.plan.id)

    def note(self):
        self.notes.append(f"note-{next(self.numbers)}-end")
        return self.notes[-1]

    def send(self, page, verdict, times):
        """Fill in the page's form. It is sent twice when the browser has lost the first reply."""
        fields = [each["name"] for each in page.all(f"{ASK} textarea")]
        values = dict.fromkeys(fields, "Yes.") | {fields[0]: self.note()}
        if page.all(f"{ASK} [name=verdict]"):
            values["verdict"] = verdict
        before = len(self.plan.feedback)
        results = [self.plan.answer(page, **values).status for _ in range(times)]
        taken = len(self.plan.feedback) - before
        assert taken == (results[0] == 200)
        if taken and "verdict" in values:
            step_id = json.loads(page.form(ASK)[1]["seen"][0])["stepId"]
            self.approved[step_id] = text_on(page) if verdict == "approved" else None
        return results[0]

    @rule(edit=st.sampled_from(EDITS), status=st.sampled_from([None, None, "approval", "approved", "paused"]))
    def agent_edits(self, edit, status):
        plan = self.stored()
        steps = [each | edit if each["id"] == plan.get("currentStepId") else each for each in plan["steps"]]
        self.plan.agent.patch(self.plan.id, steps=steps, **{"status": status} if status else {})

    @rule()
    def agent_goes_on(self):
        self.agent_edits({"completedAt": "now"}, "execution")

    @rule()
    def agent_reopens_the_first_step(self):
        first, *rest = self.stored()["steps"]
        answer = self.plan.agent.patch(self.plan.id, steps=[first | {"completedAt": None}, *rest], currentStepId="a")
        if answer.is_success and "completedAt" in first:
            self.approved.pop("a", None)

    @rule(verdict=VERDICTS, times=st.integers(1, 2))
    def user_answers(self, verdict, times):
        page = self.page
        if page.all(ASK):
            assert self.send(page, verdict, times) == 200
        self.old_page = page

    @rule(verdict=VERDICTS)
    def user_answers_in_an_old_tab(self, verdict):
        if self.old_page.all(ASK):
            assert self.send(self.old_page, verdict, 1) in (200, 409)
        self.old_page = self.page

    @rule(is_reply_lost=st.booleans())
    def user_comments(self, is_reply_lost):
        self.dsh.loses_next_answer = is_reply_lost
        assert self.plan.site.submit(self.old_page, COMMENT, text=self.note()).status == 200

    @rule(event=st.sampled_from(["run_turn", "run_turn", "stop_turn", "remove_all", "shut_down", "disconnect"]))
    def host(self, event):
        getattr(self.dsh, event)()
        if event in ("shut_down", "disconnect"):
            self.dsh.connect(self.world.site)

    @rule()
    def site_restarts(self):
        self.plan.agent.http.close()
        self.plan.site = self.world.restart()
        self.plan.agent = Agent(self.world.site.origin, self.plan.agent.persona)
        self.dsh.connect(self.world.site)

    @invariant()
    def what_holds_after_every_step(self):
        plan = self.stored()
        page = self.page = self.plan.panel()
        for step in plan["steps"]:
            if "completedAt" in step or step["approvalRequest"]["responseStatus"] == "approved":
                assert self.approved.get(step["id"]) == text_of(step)
            elif step["id"] == plan["currentStepId"]:
                assert page.all(f"{ASK} [name=verdict]")
                is_pending = step["approvalRequest"]["responseStatus"] == "pending"
                assert (page.text("#ask h2") == "Your approval is needed") == is_pending
        delivered = page.text("#thread > li:has([data-state=received]) .prose")
        for note in self.notes:
            assert self.dsh.heard(note) == 1 if note in delivered else self.dsh.heard(note) <= 1

    def everything_arrives_in_the_end(self):
        def is_all_delivered():
            self.dsh.run_turn()
            page = self.plan.panel()
            for entry in page.all("#thread > li:has([value=again])"):
                self.plan.site.submit(page, f"#thread > [data-key='{entry['data-key']}'] form", do="again")
            return not page.all("#thread .delivery:not([data-state=received])")

        self.dsh.loses_next_answer = False
        self.dsh.connect(self.world.site)
        until(is_all_delivered)
        thread = self.plan.panel().text("#thread")
        assert [self.dsh.heard(note) for note in self.notes] == [int(note in thread) for note in self.notes]


class World:
    def __init__(self, start_site, folder):
        self.start_site, self.site = start_site, start_site(**QUICK)
        self.token = install(self.site.folder, folder / "dsh")

    def restart(self):
        self.site.stop(kill=True) if isinstance(self.site, ServedSite) else self.site.stop()
        self.site = self.start_site(**QUICK)
        return self.site


@pytest.fixture
def world(start_site, tmp_path):
    return World(start_site, tmp_path)


def play(world, events):
    loop = Loop(world)
    loop.what_holds_after_every_step()
    for event in events:
        event(loop)
        loop.what_holds_after_every_step()
    loop.teardown()
    assert loop.notes


def test_six_drawn_runs_of_twenty_events_mislead_nobody_jam_nothing_and_lose_no_answer(world):
    runs = settings(max_examples=6, stateful_step_count=20, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Loop(world), settings=runs)


@pytest.mark.parametrize("order", list(itertools.permutations(["stop_turn", "shut_down", "restart"])), ids="-".join)
@pytest.mark.parametrize("is_reply_lost", [False, True])
def test_a_comment_arrives_once_in_every_order_of_a_stop_and_both_restarts(world, order, is_reply_lost):
    later = [Loop.site_restarts if name == "restart" else partial(Loop.host, event=name) for name in order]
    play(world, [partial(Loop.user_comments, is_reply_lost=is_reply_lost), *later])


@pytest.mark.served
def test_an_approval_and_a_comment_whose_reply_is_lost_arrive_once_through_a_kill(world):
    approve, comment = partial(Loop.user_answers, verdict="approved", times=2), Loop.user_comments
    play(world, [approve, partial(comment, is_reply_lost=True), Loop.site_restarts, Loop.agent_goes_on, approve])
