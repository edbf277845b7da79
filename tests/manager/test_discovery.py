import pytest

from rabisite import manager
from rabisite.manager import Budgets, Cause, Target, Unreachable, discovery
from tests.support.host import announcing, calls, write_host
from tests.support.standin import StandIn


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
