"""`rabisite reply` and `rabisite stop`, on a stand-in host."""

import pytest

from tests.support import pictures
from tests.support.bridge import Refuse, report
from tests.support.commands import call_command
from tests.support.waiting import until

pytestmark = pytest.mark.served


def connect(bridge, site, session_id, **state):
    host = bridge(report(session_id, **state))
    until(lambda: session_id in site.page("/").source)
    return host


def test_a_reply_comes_from_the_argument_or_the_input_with_its_files(bridged, bridge, tmp_path):
    host = connect(bridge, bridged, "idle-1")
    (tmp_path / "截图 1.png").write_bytes(pictures.png())
    for words, typed in [
        (["idle-1", "-v is wrong"], ""),
        ([' "ＩＤＬＥ-1" ', "-"], "\ufeff一\r\n二\r\n"),
        (["idle-1", "--file", f'"{tmp_path / "截图 1.png"}"'], ""),
    ]:
        done = call_command(bridged.folder, "reply", *words, typed=typed)
        assert done.returncode == 0, done.stderr
    first, second, third = host.asked("prompt")
    assert [first["text"], second["text"]] == ["-v is wrong", "一\n二"]
    assert [each["name"] for each in third["pictures"]] == ["截图 1.png"]


def test_it_says_what_waits_and_stop_keeps_that_back(bridged, bridge):
    host = connect(bridge, bridged, "busy-1", running=True)
    host.answers |= {"steer": lambda data: True, "stop": lambda data: host.change("busy-1", running=False) or "busy-1"}
    waiting = call_command(bridged.folder, "reply", "busy-1", "Later.")
    assert waiting.stdout == "Queued. It follows the turn that is running.\n"
    assert call_command(bridged.folder, "reply", "busy-1", "Now.", "--now").returncode == 0
    assert call_command(bridged.folder, "stop", "busy-1").stdout == "Stopped.\n"
    again = call_command(bridged.folder, "stop", "busy-1")
    assert (again.returncode, "nothing to stop" in again.stderr) == (1, True)
    assert [each["text"] for each in host.asked("steer") + host.asked("prompt")] == ["Now."]


def test_each_refusal_is_one_plain_message(bridged, bridge, tmp_path):
    def refuse(data):
        raise Refuse("Its disk is full")

    host = connect(bridge, bridged, "idle-2")
    host.answers |= {"commands": lambda data: [], "prompt": refuse}
    for words, status, reason in [
        (["nobody", "Hello."], 1, "There is no session 'nobody'."),
        (["idle-2", " "], 1, "Write something first."),
        (["idle-2", "/compact"], 1, "cannot run /compact"),
        (["idle-2", "\udcff"], 1, "is not UTF-8"),
        (["idle-2", "Look.", "--file", tmp_path / "missing"], 1, "Cannot read"),
        (["idle-2", "--nwo"], 2, "No such option"),
        (["idle-2", "Hello."], 1, "Not delivered. The agent answered with an error."),
    ]:
        done = call_command(bridged.folder, "reply", *words)
        assert (done.returncode, done.stdout) == (status, "")
        assert reason in done.stderr
    assert len(host.asked("prompt")) == 1
