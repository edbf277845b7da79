"""Edits, decisions, comments, files, waiting tools, resends and restarts in any order, checked at the model."""

import itertools
import json
from functools import partial

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from tests.support import pictures
from tests.support.agent import Agent
from tests.support.bridge import install
from tests.support.feedback import ASK, COMMENT, Plan
from tests.support.inboxes import Inboxes
from tests.support.listener import Listener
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
LATE = "written before messages that you already have"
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
        if world.kind == "dsh":
            self.session = Inboxes(world.site, world.token, self.plan.session_id)
        else:
            self.session = Listener(world.site, world.folder, self.plan.session_id)
        self.old_page = self.plan.patch(steps=STEPS, currentStepId="a")
        self.approved, self.notes = {}, []
        self.with_picture = []

    def teardown(self):
        try:
            self.everything_arrives_in_the_end()
        finally:
            self.session.disconnect()
            self.plan.agent.http.close()

    def stored(self):
        return self.plan.agent.read(self.plan.id)

    def note(self):
        self.notes.append(f"note-{next(self.numbers)}-end")
        return self.notes[-1]

    def files(self, has_picture):
        """For the latest note."""
        if not has_picture:
            return None
        self.with_picture.append(self.notes[-1])
        return pictures.attached(pictures.png(), f"{len(self.with_picture)}.png")

    def send(self, page, verdict, times, has_picture=False):
        """Fill in the page's form. It is sent twice when the browser has lost the first reply."""
        fields = [each["name"] for each in page.all(f"{ASK} textarea")]
        values = dict.fromkeys(fields, "Yes.") | {fields[0]: self.note()}
        if page.all(f"{ASK} [name=verdict]"):
            values["verdict"] = verdict
        before = len(self.plan.feedback)
        values["files"] = self.files(has_picture)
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

    @rule(verdict=VERDICTS, times=st.integers(1, 2), has_picture=st.booleans())
    def user_answers(self, verdict, times, has_picture=False):
        page = self.page
        if page.all(ASK):
            assert self.send(page, verdict, times, has_picture) == 200
        self.old_page = page

    @rule(verdict=VERDICTS)
    def user_answers_in_an_old_tab(self, verdict):
        if self.old_page.all(ASK):
            assert self.send(self.old_page, verdict, 1) in (200, 409)
        self.old_page = self.page

    @rule(is_reply_lost=st.booleans(), has_picture=st.booleans())
    def user_comments(self, is_reply_lost, has_picture=False):
        self.session.loses_next_answer = is_reply_lost
        text = self.note()
        assert self.plan.site.submit(self.old_page, COMMENT, text=text, files=self.files(has_picture)).status == 200

    @rule(change=st.sampled_from(["reword", "paused", "active"]))
    def user_edits(self, change):
        current, goal = self.stored().get("currentStepId"), self.note()
        self.notes[-1] = f"“{goal}”"  # Only the edit's message quotes it.
        if change != "reword":
            self.plan.editor.save(goal=goal, standing=change)
        elif current:
            self.plan.editor.save(goal=goal, **{f"title__{current}": f"Reworded {len(self.notes)}"})

    @rule(action=st.sampled_from(["withdraw", "again"]), place=st.integers(0, 3))
    def user_takes_back_or_resends(self, action, place):
        entries = self.page.all(f"#thread > li:has([value={action}])")
        if entries:
            self.act_on(self.page, entries[place % len(entries)], action)

    def act_on(self, page, entry, action):
        self.plan.site.submit(page, f"#thread > [data-key='{entry['data-key']}'] form", do=action)

    @precondition(lambda self: self.world.kind == "terminal")
    @rule(event=st.sampled_from(["begin_wait", "begin_wait", "run_turn"]))
    def terminal(self, event):
        getattr(self.session, event)()

    @precondition(lambda self: self.world.kind == "dsh")
    @rule(event=st.sampled_from(["run_turn", "run_turn", "stop_turn", "remove_all", "shut_down", "disconnect"]))
    def host(self, event):
        getattr(self.session, event)()
        if event in ("shut_down", "disconnect"):
            self.session.connect(self.world.site)

    @rule()
    def site_restarts(self):
        if self.world.kind == "terminal":
            self.session.end_wait()
        self.plan.agent.http.close()
        self.plan.site = self.world.restart()
        self.plan.agent = Agent(self.world.site.origin, self.plan.agent.persona)
        self.session.connect(self.world.site)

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
            assert self.session.heard(note) == 1 if note in delivered else self.session.heard(note) <= 1
        self.the_model_hears_the_last_word_last()

    def the_model_hears_the_last_word_last(self):
        """One that was sent again, and so comes after a later one, says so."""
        latest = -1
        for text in list(self.session.model_input):
            heard = sorted((text.index(note), number) for number, note in enumerate(self.notes) if note in text)
            for _place, number in heard:
                assert number > latest or LATE in text, (self.notes[number], self.session.model_input)
                latest = max(latest, number)

    def everything_arrives_in_the_end(self):
        def is_all_delivered():
            self.session.run_turn()
            page = self.plan.panel()
            for entry in page.all("#thread > li:has([value=again])"):
                self.act_on(page, entry, "again")
            return set(page.texts("#thread .delivery strong")) <= {"Delivered", "Text delivered", "Replaced"}

        self.session.loses_next_answer = False
        self.session.connect(self.world.site)
        until(is_all_delivered)
        sent = self.plan.panel().text("#thread > li:has([data-state=received]) .prose")
        assert [self.session.heard(note) for note in self.notes] == [int(note in sent) for note in self.notes]
        self.the_model_hears_the_last_word_last()
        if self.world.kind == "terminal":
            until(self.has_every_picture)
        wanted = [f"{number}.png" for number, note in enumerate(self.with_picture, 1) if note in sent]
        seen = [each["name"] for each in self.session.pictures]
        assert sorted(seen) == sorted(wanted)

    def has_every_picture(self):
        self.session.run_turn()
        self.session.tool("read_plan")
        return "Text delivered" not in self.plan.deliveries


class World:
    def __init__(self, start_site, folder):
        self.kind, self.folder = "dsh", folder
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


@pytest.mark.parametrize("kind", ["dsh", "terminal"])
def test_six_drawn_runs_of_twenty_events_mislead_nobody_jam_nothing_and_lose_no_answer(world, kind):
    world.kind = kind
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
