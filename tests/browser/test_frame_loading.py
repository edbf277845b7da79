"""A page that its host has signed in takes a press before its scripts have loaded."""

import pytest
from playwright.sync_api import expect

from tests.support.agent import Agent
from tests.support.bridge import report
from tests.support.browser import reloaded_without
from tests.support.frames import sign_in_frame

pytestmark = pytest.mark.browser

NOTE = "A note to the agent"


class Frame:
    """Its address holds a ticket, and its browser has no cookie."""

    def __init__(self, site, host, agent, page, session_id):
        self.site, self.host, self.agent, self.page, self.session_id = site, host, agent, page, session_id
        self.plan_id = agent.create(session_id, gated=True)
        site.drawn(session_id)

    def loading(self):
        ticket = sign_in_frame(self.site, self.host)["ticket"]
        address = f"{self.site.origin}/panel/?sessionId={self.session_id}&embed=1&ticket={ticket}"
        return reloaded_without(self.page, "site", address)

    def press(self, name):
        self.page.get_by_role("button", name=name).click()

    def verdict(self):
        return self.agent.read(self.plan_id)["steps"][1]["approvalRequest"].get("responseStatus")


@pytest.fixture
def frame(bridged, bridge, new_page, request):
    session_id = request.node.name
    with Agent(bridged.origin) as agent:
        yield Frame(bridged, bridge(report(session_id)), agent, new_page("about:blank"), session_id)


def test_the_last_early_press_is_sent_once_with_what_was_typed(frame):
    with frame.loading():
        frame.page.get_by_placeholder(NOTE).fill("Not on a Friday.")
        frame.press("Approve")
        frame.press("Reject")
    [prompt] = frame.host.prompts()
    assert "Not on a Friday." in str(prompt)
    assert frame.verdict() == "rejected"


def test_an_early_press_does_not_send_a_draft_that_was_not_on_screen(frame):
    with frame.loading():
        frame.page.get_by_placeholder(NOTE).fill("Wait for the backup.")
    with frame.loading():
        frame.press("Approve")
    expect(frame.page.get_by_placeholder(NOTE)).to_have_value("Wait for the backup.")
    frame.press("Reject")
    assert len(frame.host.prompts()) == 1
    assert frame.verdict() == "rejected"
