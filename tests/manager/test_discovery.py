import contextlib
import json
import shutil
import subprocess

import psutil
import pytest

from rabisite import manager
from rabisite.manager import Budgets, Cause, Target, Unreachable, discovery
from tests.support.host import announcing, calls, write_host
from tests.support.standin import StandIn
from tests.support.waiting import until


async def connect(host, seconds=20, **options):
    return await manager.connect(Target("host", str(host)), Budgets(host=seconds), **options)


async def test_it_asks_the_host_for_every_operation(rabi, tmp_path):
    host = write_host(tmp_path, announcing(rabi))
    first = await connect(host)
    with StandIn() as moved:
        moved.guid, moved.run = rabi.guid, 2
        write_host(tmp_path, announcing(moved))
        second = await connect(host)
    assert (first.origin, second.origin, second.source) == (rabi.origin, moved.origin, first.source)
    assert calls(host) == ["--command status --json"] * 2


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("sys.exit(3)", Cause.HOST_FAILED),
        ("print('token=secret')", Cause.HOST_GARBLED),
        ("""print('{"ok": true, "state": "stopped"}')""", Cause.HOST_FAILED),
        ("""print('{"ok": true, "state": "starting"}')""", Cause.HOST_STARTING),
        ("print('{}')", Cause.HOST_GARBLED),
        ("while True: print('secret' * 10000)", Cause.HOST_GARBLED),
        ("time.sleep(60)", Cause.HOST_SLOW),
    ],
)
async def test_it_names_what_is_wrong_with_the_host(tmp_path, body, cause):
    with pytest.raises(Unreachable) as raised:
        await connect(write_host(tmp_path, body), 0.5 if cause == Cause.HOST_SLOW else 20)
    assert raised.value.problem.cause == cause
    assert "secret" not in str(raised.value.problem)


async def test_a_host_that_floods_is_ended_with_the_child_of_its_launcher(tmp_path):
    noted = tmp_path / "pid"
    body = f"import os\nprint(os.getpid(), file=open({str(noted)!r}, 'w'), flush=True)\n"
    with pytest.raises(Unreachable):
        await connect(write_host(tmp_path, body + "print('x' * 10**7, flush=True)\ntime.sleep(60)"), 20)
    with contextlib.suppress(psutil.NoSuchProcess):
        child = psutil.Process(int(noted.read_text(encoding="utf-8")))
        until(lambda: child.status() == psutil.STATUS_ZOMBIE, 10)


async def test_it_names_a_missing_host(tmp_path):
    with pytest.raises(Unreachable, match="not found"):
        await connect(tmp_path / "absent")


async def test_it_refuses_an_address_with_credentials_before_sending_anything(rabi, tmp_path):
    address = rabi.origin.replace("//", "//user:secret@")
    with pytest.raises(Unreachable, match="no usable"):
        await connect(write_host(tmp_path, announcing(rabi, managerBaseUrl=address)))
    assert rabi.requests == []


@pytest.mark.parametrize(("to_write", "asked"), [(False, 2), (True, 1)])
async def test_it_refuses_a_manager_that_is_not_the_one_named(rabi, tmp_path, to_write, asked):
    host = write_host(tmp_path, announcing(rabi, managerInstanceId="another"))
    with pytest.raises(Unreachable) as raised:
        await connect(host, to_write=to_write)
    assert (raised.value.problem.cause, len(calls(host))) == (Cause.WRONG_IDENTITY, asked)


@pytest.mark.django_db
@pytest.mark.parametrize(("installed", "kind"), [(True, "host"), (False, "builtin")])
def test_only_the_first_start_chooses_the_manager(tmp_path, monkeypatch, installed, kind):
    from rabisite.runtime.models import Setting

    program = tmp_path / "Programs" / "RabiRoute" / "RabiRouteHost.exe"
    program.parent.mkdir(parents=True)
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    for present in (installed, not installed):
        program.touch() if present else program.unlink(missing_ok=True)
        assert discovery.default_executable() == (program if present else None)
        manager.config.choose_on_first_start()
    assert Setting.objects.get(name="manager").value == kind


async def test_the_published_address_spares_the_program_until_it_is_stale(rabi, tmp_path):
    host = write_host(tmp_path, announcing(rabi))
    published = host.with_name("manager-endpoint.json")
    published.write_text(json.dumps({"schemaVersion": 1, "managerBaseUrl": rabi.origin} | rabi.identity))
    assert (await connect(host)).origin == rabi.origin
    assert not host.with_name("calls").exists()
    rabi.run += 1
    write_host(tmp_path, announcing(rabi))
    assert (await connect(host, to_write=True)).identity.run == ("generation-2", "instance-2")
    assert len(calls(host)) == 1


@pytest.mark.parametrize("origin", ["http://rabi.invalid:8790", "file:///x", ""])
def test_only_a_published_address_on_this_machine_counts(rabi, tmp_path, origin):
    host = write_host(tmp_path, "")
    host.with_name("manager-endpoint.json").write_text(json.dumps({"managerBaseUrl": origin} | rabi.identity))
    assert discovery.published(str(host)) is None


@pytest.mark.skipif(not shutil.which("sleep"), reason="There is no `sleep` to stand in for the Host.")
def test_a_running_host_is_found_wherever_it_is(tmp_path):
    program = shutil.copy(shutil.which("sleep"), tmp_path / "RabiRouteHost.exe")
    with subprocess.Popen([program, "60"]) as process:
        found = discovery.running_executable()
        process.kill()
    assert found == program
