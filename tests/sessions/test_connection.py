import json

import pytest

from rabisite.agents.dsh import link
from tests.support.agent import session_id
from tests.support.bridge import SILENCE, Refuse, install, report
from tests.support.commands import call_command
from tests.support.waiting import until


def threads(site):
    answer = site.http.post("/api/agent/threads", json={"action": "list", "limit": 200}).json()
    return {each["id"]: each for each in answer["threads"]}


def findings(site):
    return site.page("/settings/", as_owner=True).text("#hosts")


def test_a_wrong_token_is_told_so_and_stores_nothing(bridged, bridge):
    intruder = bridge(report("never"), token="wrong")
    assert intruder.closed_with() == 4401
    assert "never" not in threads(bridged)


def test_another_protocol_is_refused_with_the_fix(bridged, bridge):
    assert bridge(protocol=link.PROTOCOL + 1).closed_with() == 4426
    assert "Run `rabisite install-bridge`, then restart DSH." in findings(bridged)


def test_another_version_of_the_same_protocol_works_and_is_told_the_fix(bridged, bridge, tmp_path):
    bridge(version="0.0.1+old", token=install(bridged.folder, tmp_path))
    assert "Connected to DSH" in findings(bridged)
    assert "then restart DSH" in findings(bridged)


@pytest.mark.parametrize(
    ("frame", "code"),
    [
        ("not json", 4400),
        ("[]", 4400),
        ("{}", 4400),
        ('{"id": "one"}', 4400),
        (b"\xff\x00", 4400),
        ("[" * 100_000, 4400),
        (json.dumps({"event": "sessions", "data": {"reports": [{"id": "x", "turns": "many"}], "whole": True}}), 4400),
        (json.dumps({"event": "sessions", "data": {"reports": [{"id": "x", "updatedAt": 1e300}]}}), 4400),
        (json.dumps({"event": "origin", "data": "x" * link.FRAME_LIMIT}), 4413),
    ],
    ids=lambda value: str(value)[:30],
)
@pytest.mark.served
def test_a_bad_frame_ends_that_connection_and_damages_nothing(bridged, bridge, frame, code):
    kept = session_id()
    broken = bridge(report(kept, title="Kept"))
    broken.socket.send(frame)
    assert broken.closed_with() == code
    assert ("malformed" if code == 4400 else "oversized") in findings(bridged)
    assert {key: each["title"] for key, each in threads(bridged).items()} == {kept: "Kept"}


def test_an_unknown_call_or_event_is_survived(bridge):
    host = bridge()
    host.send(event="from-the-future", data=1)
    with pytest.raises(Refuse, match="no call"):
        host.call("from-the-future", None)
    with pytest.raises(Refuse, match="Expected `str`"):
        host.call("page.workspace", 7)
    assert host.call("page.workspace", "/nowhere") is False


def test_text_that_a_database_refuses_is_cleaned(bridged, bridge):
    bridge(report(its := session_id(), title="half \ud83d an\nemoji\0"))
    assert threads(bridged)[its]["title"] == "half \ufffd an emoji\ufffd"


def test_a_second_host_with_the_same_token_is_refused_while_the_first_lives(bridged, bridge):
    first = bridge(report(its := session_id()))
    assert bridge(report("other")).closed_with() == 4409
    assert (list(threads(bridged)), "A second DSH" in findings(bridged)) == ([its], True)
    first.answers["ping"] = lambda data: SILENCE  # As after a lost network.
    bridge(report("other"))
    assert (first.closed_with(), list(threads(bridged))) == (4500, ["other"])


def test_two_homes_are_two_hosts_and_removing_one_takes_its_sessions_and_its_token(start_site, bridge, tmp_path):
    site = start_site()
    tokens = [install(site.folder, tmp_path / name) for name in "ab"]
    hosts = [bridge(report(name), site=site, token=token) for name, token in zip("ab", tokens, strict=True)]
    send = {"action": "send", "threadId": "b", "prompt": "Hi", "messageSource": {"type": "plan"}}
    send["messageSource"] |= {"planName": "P", "planId": "p"}
    assert site.owner.post("/api/agent/threads", json=send).status_code == 202
    assert [len(host.asked("prompt")) for host in hosts] == [0, 1]
    call_command(site.folder, "install-bridge", "--dsh-home", tmp_path / "a", "--remove").check_returncode()
    assert [
        each["id"] for each in site.owner.post("/api/agent/threads", json={"action": "list"}).json()["threads"]
    ] == ["b"]
    assert bridge(site=site, token=tokens[0]).closed_with() == 4401


@pytest.mark.served
def test_the_same_run_is_asked_only_for_what_was_missed_and_a_new_run_for_all(start_site, bridge, tmp_path):
    site = start_site()
    token = install(site.folder, tmp_path / "dsh")
    first = bridge(report("a"), report("b"), site=site, token=token, instance="run-1")
    first.change("a", title="Renamed")
    until(lambda: threads(site)["a"]["title"] == "Renamed")
    site.stop(kill=True)
    site = start_site()
    until(lambda: threads(site)["a"]["status"]["type"] == "unknown")
    again = bridge(report("c"), site=site, token=token, instance="run-1")
    assert (again.since, sorted(threads(site))) == (2, ["a", "b", "c"])
    again.close()
    restarted = bridge(report("b"), site=site, token=token, instance="run-2")
    assert (restarted.since, sorted(threads(site))) == (0, ["b"])


def test_a_turn_of_the_last_run_is_not_called_working_while_the_new_run_lists_its_sessions(bridged, bridge):
    def group():
        [row] = bridged.page("/").all(f"[data-key='session:{its}']")
        return row.find_previous_sibling(class_="group")["id"].removeprefix("group-")

    first = bridge(report(its := session_id(), running=True))
    assert group() == "working"
    first.close()
    slow = bridge(greet=False)
    slow._handle = lambda frame: slow.calls.append((frame.get("event"), frame.get("data")))
    slow.send(event="hello", data=slow.hello)
    [welcome] = until(lambda: slow.asked("welcome"))
    assert its in welcome["unsure"]
    assert group() == "unknown"
    assert not threads(bridged)[its]["active"]


def test_the_hosts_own_origins_may_frame_the_site_and_nothing_else_gets_into_the_policy(bridged, bridge):
    def framers():
        return bridged.http.get("/panel/").headers["content-security-policy"].partition("frame-ancestors ")[2].split()

    host = bridge(origins=["http://127.0.0.1:4567", "*", "http://x; script-src *", "file:///tmp"])
    host.send(event="origin", data="https://dsh.example")
    until(lambda: "https://dsh.example" in framers())
    assert framers()[3:] == ["http://127.0.0.1:4567", "http://localhost:4567", "https://dsh.example"]
    host.close()
    bridge(origins=["http://0.0.0.0:4568"])
    assert framers()[3:] == ["http://127.0.0.1:4568", "http://localhost:4568"]
