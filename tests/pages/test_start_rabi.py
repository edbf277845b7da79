"""Starting Rabi from the settings."""

from tests.support.host import announcing, calls, write_host
from tests.support.waiting import until


def test_only_the_owner_starts_a_stopped_rabi_and_a_running_one_is_left_alone(start_site, rabi, tmp_path):
    host = write_host(tmp_path, """print('{"ok": true, "state": "stopped"}')""")
    site = start_site(host_executable=str(host))
    assert site.http.post("/settings/start-rabi/").status_code == 403
    assert 'id="start-rabi"' not in site.http.post("/settings/test/").text
    assert 'id="start-rabi"' in site.owner.post("/settings/test/").text
    assert "--command activate" not in calls(host)
    assert "was asked to start" in site.owner.post("/settings/start-rabi/").text
    until(lambda: "--command activate" in calls(host))
    write_host(tmp_path, announcing(rabi))
    assert "Reached Manager" in site.owner.post("/settings/start-rabi/").text
    assert calls(host).count("--command activate") == 1
