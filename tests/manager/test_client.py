import asyncio
import gc
import gzip
import itertools
import time
from dataclasses import replace

import pytest

from rabisite import manager
from rabisite.manager import Budgets, Cause, ManagerError, Target, Unreachable
from tests.support.standin import VERSIONS, failure, ok
from tests.support.waiting import until
from tests.support.wire_server import HANG_UP, Response, drip

PLAN = "/api/roles/Mika/plans/p"


async def connect(rabi, *, read=60, operation=60, **options):
    """A short budget starts only once connected, so that a busy machine fails no test."""
    connection = await manager.connect(Target("address", rabi.origin), Budgets(), **options)
    return replace(connection, budgets=Budgets(operation, read), deadline=time.monotonic() + operation)


def on(path, answer):
    return lambda request: (answer() if callable(answer) else answer) if request.path == path else None


@pytest.mark.parametrize("version", VERSIONS)
async def test_its_source_survives_a_restart_that_its_identity_does_not(rabi):
    before = await connect(rabi)
    rabi.run += 1
    after = await connect(rabi)
    assert before.source == after.source
    assert before.identity.run != after.identity.run


IDS = {"applicationGenerationId": "g", "managerInstanceId": "i"}
READY = {"state": "healthy", "live": True, "requiredReady": True}


@pytest.mark.parametrize(
    ("meta", "cause"),
    [
        (IDS | {"health": READY | {"live": False}}, Cause.NOT_READY),
        (IDS | {"health": READY | {"state": "unhealthy"}}, Cause.NOT_READY),
        (IDS | {"health": {"state": "healthy"}}, Cause.NOT_READY),
        ({"applicationGenerationId": "g", "rabiGuid": "x", "health": READY}, Cause.NOT_A_MANAGER),
        (IDS | {"managerInstanceId": "甲\r\n乙", "health": READY}, Cause.NOT_A_MANAGER),
        ({"health": READY}, Cause.NOT_A_MANAGER),
        ([], Cause.NOT_A_MANAGER),
    ],
)
async def test_it_refuses_a_manager_that_fails_its_checks(rabi, meta, cause):
    rabi.fault = on("/meta", Response(meta))
    with pytest.raises(Unreachable) as raised:
        await connect(rabi)
    assert raised.value.problem.cause == cause


async def test_it_accepts_a_live_manager_of_which_a_part_is_not_ready(rabi):
    rabi.fault = on("/meta", Response(IDS | {"health": READY | {"requiredReady": False}}))
    assert (await connect(rabi)).identity.ready


async def test_it_accepts_a_degraded_manager(rabi):
    rabi.fault = on("/meta", Response(IDS | {"health": READY | {"state": "degraded", "businessReady": False}}))
    assert (await connect(rabi)).identity.health == "degraded"


@pytest.mark.parametrize(("to_write", "tries"), [(False, 2), (True, 1)])
async def test_only_a_read_looks_for_the_manager_a_second_time(rabi, to_write, tries):
    rabi.fault = on("/meta", HANG_UP)
    with pytest.raises(Unreachable):
        await connect(rabi, to_write=to_write)
    assert len(rabi.requests) == tries


FAULTS = {
    "hangs up": (HANG_UP, Cause.BROKEN_CONNECTION),
    "redirects": (Response(status=307, headers={"Location": "/meta"}), Cause.REDIRECT),
    "sends HTML": (Response(b"<!doctype html>", headers={"Content-Type": "text/html"}), Cause.NOT_JSON),
    "cuts JSON off": (Response(b'{"code": 0, "data": {"id"'), Cause.NOT_JSON),
    "nests without end": (Response(b"[" * 200_000), Cause.NOT_JSON),
    "never stops": (lambda: Response(itertools.repeat(b"x" * 2**20)), Cause.TOO_LARGE),
    "drips": (lambda: Response(drip()), Cause.TIMEOUT),
    "compresses": (Response(gzip.compress(b"{}"), headers={"Content-Encoding": "gzip"}), Cause.COMPRESSED),
    "fails": (failure(500), Cause.REJECTED),
}


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_failed_read_names_its_cause_and_is_not_repeated(rabi, fault):
    answer, cause = FAULTS[fault]
    connection = await connect(rabi, read=0.5 if fault == "drips" else 60)
    rabi.fault = on(PLAN, answer)
    with pytest.raises(ManagerError) as raised:
        await connection.read(PLAN)
    assert raised.value.problem.cause == cause
    assert [each.path for each in rabi.requests] == ["/meta", PLAN]


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_write_without_a_clear_answer_is_uncertain_and_is_not_repeated(rabi, fault):
    connection = await connect(rabi, operation=1 if fault == "drips" else 60)
    rabi.fault = on(PLAN, FAULTS[fault][0])
    assert (await connection.write("PATCH", PLAN, {}, key="k")).state == "uncertain"
    assert len(rabi.seen("PATCH")) == 1


@pytest.mark.parametrize(
    ("status", "commit_state", "state"),
    [
        (400, None, "refused"),
        (200, None, "refused"),
        (412, "not_started", "refused"),
        (503, "not_started", "refused"),
        (409, "unknown", "uncertain"),
        (403, "committed", "uncertain"),
        (504, "committed", "uncertain"),
        (503, None, "uncertain"),
    ],
)
async def test_commit_state_outranks_the_status(rabi, status, commit_state, state):
    rabi.fault = on(PLAN, failure(status, commitState=commit_state))
    assert (await (await connect(rabi)).write("PATCH", PLAN, {}, key="k")).state == state


@pytest.mark.parametrize("version", VERSIONS)
async def test_a_restart_during_a_write_makes_it_uncertain(rabi):
    def restart():
        rabi.run += 1
        return ok({})

    rabi.fault = on(PLAN, restart)
    outcome = await (await connect(rabi)).write("PATCH", PLAN, {}, key="k")
    assert (outcome.state, outcome.problem.cause, outcome.reply.status) == ("uncertain", Cause.RESTARTED, 200)


async def test_worse_health_after_a_write_leaves_it_done(rabi):
    connection = await connect(rabi)
    rabi.fault = lambda request: ok({}) if request.path == PLAN else Response(rabi.identity | {"health": {}})
    assert (await connection.write("PATCH", PLAN, {}, key="k", etag='"7"')).state == "done"
    headers = rabi.seen("PATCH")[0].headers
    assert (headers["Idempotency-Key"], headers["If-Match"], headers["X-Rabisite-Client"]) == ("k", '"7"', "manager")
    assert headers["x-rabiroute-expected-application-generation-id"] == "generation-1"
    assert headers["x-rabiroute-expected-manager-instance-id"] == "instance-1"


async def test_a_write_that_could_not_connect_is_refused(rabi):
    connection = await connect(rabi)
    await manager.close_pool()
    rabi.go_down()
    outcome = await connection.write("PATCH", PLAN, {}, key="k")
    assert (outcome.state, outcome.problem.cause) == ("refused", Cause.NO_CONNECTION)


async def test_the_requests_of_an_operation_share_its_budget(rabi):
    rabi.fault = on(PLAN, rabi.freeze)
    connection = await connect(rabi, operation=0.5, read=600)
    with pytest.raises(ManagerError):
        await connection.read(PLAN)
    assert (await connection.write("PATCH", PLAN, {}, key="k")).state == "refused"
    assert rabi.seen("PATCH") == []


async def test_cancelling_a_read_closes_its_connection(rabi):
    closed = asyncio.Event()
    loop = asyncio.get_running_loop()

    def body():
        try:
            yield from drip()
        finally:
            loop.call_soon_threadsafe(closed.set)

    rabi.fault = on(PLAN, lambda: Response(body()))
    reading = asyncio.create_task((await connect(rabi)).read(PLAN))
    await asyncio.sleep(0.3)
    reading.cancel()
    await asyncio.wait_for(closed.wait(), 10)
    assert reading.cancelled()


async def test_cancelling_at_any_moment_leaves_no_connection_behind(rabi):
    connection = await connect(rabi, read=5)
    rabi.fault = on(PLAN, ok({}, Connection="close"))  # So that every read has to connect.
    for turns in list(range(60)) * 3:
        reading = asyncio.create_task(connection.read(PLAN))
        for _ in range(turns):
            await asyncio.sleep(0)
        reading.cancel()
        await asyncio.gather(reading, return_exceptions=True)
    assert (await connection.read(PLAN)).status == 200
    gc.collect()
    await asyncio.to_thread(until, lambda: rabi.open_connections == 0, 5)


async def test_it_uses_no_proxy_and_keeps_no_cookies(rabi, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", rabi.origin)
    rabi.fault = on(PLAN, ok({}, **{"Set-Cookie": "token=1"}))
    connection = await connect(rabi)
    await connection.read(PLAN)
    await connection.read(PLAN)
    assert [(each.headers["Cookie"], each.headers["Accept-Encoding"]) for each in rabi.requests] == [
        (None, "identity")
    ] * 3


@pytest.mark.parametrize("plan_id", ["..", ".", ""])
async def test_an_id_cannot_lead_out_of_its_route(rabi, plan_id):
    with pytest.raises(Unreachable):
        await manager.Api(await connect(rabi)).plan("Mika", plan_id)
    assert len(rabi.requests) == 1


async def test_it_waits_for_a_list_that_is_warming_up(rabi):
    answers = iter([Response({"code": -1}, 503, {"Retry-After": "1"})])
    rabi.fault = lambda request: next(answers, None) if request.path.endswith("/plans") else None
    rabi.put("p")
    assert (await manager.Api(await connect(rabi)).summaries("Mika")).total == 1


async def test_it_finds_personas_in_the_routes_where_there_is_no_list_of_them(rabi):
    rabi.fault = on("/api/personas", failure(404))
    [persona] = await manager.Api(await connect(rabi)).personas()
    assert (persona.persona_id, persona.routes[0].route_id) == ("Mika", "shop")


def test_the_export_list_is_the_whole_public_surface():
    modules = {"api", "client", "decoding", "diagnosis", "discovery", "errors", "events", "identity", "transport"}
    modules |= {"features", "pool", "redaction", "relaying", "authoring", "speech"}
    assert {name for name in vars(manager) if not name.startswith("_")} - modules == set(manager.__all__)
