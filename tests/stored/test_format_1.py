"""Data that cfbfd7f wrote, with feedback in every state of delivery, and the bridge that it installed."""

import lzma
from pathlib import Path

import pytest

from rabisite.access.callers import digest_of
from rabisite.agents.dsh.install import copies
from rabisite.sessions import connecting
from tests.support import databases, tarballs
from tests.support.agent import Agent
from tests.support.commands import run_command
from tests.support.hooked import Hooked
from tests.support.inboxes import Inboxes
from tests.support.served import ServedSite
from tests.support.site import QUICK
from tests.support.waiting import until

pytestmark = pytest.mark.served

STORED = Path(__file__).with_name("format-1")
HAD, CANCELLED = "feedback-1c1c41cc7f4cafe341efd429d2f3c7fd", "feedback-ace64c12b6e72b87a409b07e7ff7fc80"


@pytest.fixture(scope="module", params=["database", "backup"])
def upgraded(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgraded") / "data"
    folder.mkdir()
    if request.param == "backup":
        run_command(folder, "restore", STORED / "backup.zip").check_returncode()
    else:
        (folder / "rabisite.sqlite3").write_bytes(lzma.decompress((STORED / "rabisite.sqlite3.xz").read_bytes()))
    site = ServedSite(folder, **QUICK)
    yield site
    site.stop()
    assert site.errors() == ""


def panel(site, plan_id):
    return site.drawn(roleId="default", planId=plan_id, reload=1)


def deliveries(site, plan_id):
    return panel(site, plan_id).texts("#thread .delivery strong")


def test_what_was_called_delivered_is_traced_and_only_what_waited_is_sent(upgraded):
    assert deliveries(upgraded, "on-dsh") == ["Handed over", "Handed over", "Not delivered", "Queued"]
    databases.sql(upgraded.folder, "UPDATE access_token SET digest = ? WHERE name <> 'tests'", digest_of("known"))
    dsh = Inboxes(upgraded, "known", "dsh", places={HAD: "model", CANCELLED: "cancelled"})
    try:
        until(lambda: dsh.inbox)
        dsh.run_turn()
        until(lambda: deliveries(upgraded, "on-dsh") == ["Delivered", "Not delivered", "Not delivered", "Delivered"])
        upgraded.submit(panel(upgraded, "on-dsh"), "#thread > li:nth-child(2) form", do="again")
        until(lambda: dsh.inbox)
        dsh.run_turn()
        texts = ("The model had this.", "A restart cancelled this.", "The host refused this.", "The host was away.")
        assert [dsh.heard(each) for each in texts] == [0, 1, 0, 1]
    finally:
        dsh.disconnect()


def test_a_hook_gets_what_waited_and_not_what_it_had(upgraded, tmp_path):
    its = Hooked(upgraded, tmp_path, "/home/you/orchard")
    its.id = "claude"
    its.hook("SessionStart")
    assert deliveries(upgraded, "on-claude") == ["Delivered", "Queued"]
    given = its.hook("Stop")
    assert "No hook has run since." in given
    assert "At night" not in given


def test_answers_and_approvals_still_count_and_an_open_request_can_be_answered(upgraded):
    assert panel(upgraded, "on-claude").all(".needs-you") == []
    assert panel(upgraded, "approved").text("#ask h2") == "Approved"
    assert upgraded.submit(panel(upgraded, "asking"), "#ask form", verdict="approved").status == 200
    with Agent(upgraded.origin, "default") as agent:
        for plan_id in ("approved", "asking"):
            assert agent.patch(plan_id, currentStepId="check").status_code == 200


def test_its_bridge_is_replaced_when_the_site_starts(db, tmp_path):
    connecting.every()["dsh"].connect(tmp_path)
    folder = copies(tmp_path)[1]
    current = {file: file.read_bytes() for file in folder.rglob("*.js")}
    tarballs.extract(STORED / "bridge.tar.xz", folder)
    (folder / "package.json").write_text('{"version": "0.1.0+earlier"}', encoding="utf-8")
    [said] = connecting.bring_up_to_date()
    assert "restart it" in said
    assert {file: file.read_bytes() for file in folder.rglob("*.js")} == current
    assert connecting.bring_up_to_date() == []
