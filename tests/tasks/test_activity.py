"""What a session that the site runs is doing."""

from rabisite.sessions.models import Session
from tests.support.tasks import TaskDesk
from tests.support.waiting import until


def test_a_call_shows_while_it_runs_and_goes_with_its_turn(start_site, agent, checkout):
    site = start_site(acp_agents=agent.command())
    TaskDesk(site, checkout.path).new("Build it\ndo: run make")
    [call] = until(lambda: (session := Session.objects.first()) and session.doing.calls)
    assert str(call) == "shell: make"
    assert Session.objects.get().falls_silent_at
    agent.release("make")  # The agent never says that the call has ended.
    until(lambda: Session.objects.get().reported == "idle")
    assert Session.objects.get().doing.calls == ()
