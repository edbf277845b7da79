import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import databases
from tests.support.advancing import World
from tests.support.agent import Agent, session_id
from tests.support.archiving import Log, bind
from tests.support.bridge import report
from tests.support.drawings import fragment, is_kept, rewriting
from tests.support.prompts import comment, deliveries, refuse, send
from tests.support.recaps import RECAP, Desk
from tests.support.searching import TITLES
from tests.support.site import QUICK
from tests.support.waiting import until

pytestmark = pytest.mark.team


def watch(socket, site, its):
    socket.send(json.dumps({"watch": json.loads(site.drawn(its).attribute("#watch", "data-watch"))}))


def told(socket, site, its, text):
    """As a page does it: read only after a notice."""
    return until(lambda: json.loads(socket.recv(60))["type"] != "alive" and text in site.drawn(its).text())


def test_one_process_follows_the_manager_and_the_pages_and_settings_of_both_follow(team, rabi):
    rabi.put("p", "s")
    first, second = team.start("--manager-url", rabi.origin, **QUICK)
    with first.socket() as one, second.socket() as other:
        watch(one, first, "s")
        watch(other, second, "s")
        rabi.change("p", title="Changed")
        assert told(one, first, "s", "Changed") and told(other, second, "s", "Changed")
    assert len(rabi.seen("GET", "/api/events")) == 1
    second.set("needs", snooze_minutes=77)
    until(lambda: first.page("/settings/").form("form[action*=needs]")[1]["snooze_minutes"] == ["77"])
    assert second.owner.get(first.origin + "/admin/").status_code == 200


def test_one_process_serves_the_drawing_that_the_other_made_until_the_plan_changes(team, rabi):
    rabi.put("drawn", "s", focus="A goal")
    first, second = team.start("--manager-url", rabi.origin)
    first.drawn("s")
    until(lambda: is_kept(first, "s", rewriting(team.sql, "drawn"), second))
    with second.socket() as socket:
        watch(socket, second, "s")
        rabi.change("drawn", title="Changed")
        told(socket, second, "s", "Changed")
    assert "Changed" in fragment(second, "s").text("h1")


def test_a_prompt_reaches_the_right_persons_host_once_through_either_process(team, bridge):
    sites, sessions = team.start(**QUICK), [session_id(), session_id()]
    hosts = [
        bridge(report(its), site=site, token=site.new_token(its)) for site, its in zip(sites, sessions, strict=True)
    ]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: send(sites[n % 2], sessions[n // 4], f"d{n // 4}"), range(8)))
    assert [[each["promptId"] for each in host.asked("prompt")] for host in hosts] == [["d0"], ["d1"]]
    assert send(sites[1], sessions[0], "across").status_code == 202
    hosts[0].answers["prompt"] = refuse("session/not-found")
    assert send(sites[1], sessions[0], "refused").json()["commitState"] == "not_started"
    with Agent(sites[1].origin) as agent:
        plan_id = agent.create(sessions[1])
        comment(agent, plan_id)
        until(lambda: deliveries(agent, plan_id) == ["delivered"])
    assert len(hosts[1].asked("prompt")) == 2


def test_recaps_and_files_come_from_a_host_on_the_process_without_the_lease(team, rabi, bridge):
    first, second = team.start("--manager-url", rabi.origin, **QUICK)
    host = bridge(site=second, token=second.new_token("host"))
    desks = [Desk(site, host) for site in (first, second)]
    asked, left = desks[0].session(), desks[1].session()
    assert (desks[0].generate(asked), desks[1].recap(asked)["text"]) == ("", RECAP)
    desks[1].report(left, "away")
    until(lambda: desks[0].recap(left))
    assert desks[0].settled() == 2
    log = Log(host)
    bind(first, rabi, log, "p")
    log.attach(content=(large := bytes(range(256)) * 20_000))
    until(lambda: large in rabi.files.values(), 60)


def test_two_people_on_two_processes_answer_a_request_once(team, rabi):
    rabi.put_gated("p", "s")
    sites = team.start("--manager-url", rabi.origin, **QUICK)
    pages = [site.drawn("s") for site in sites]
    with ThreadPoolExecutor(2) as pool:
        list(
            pool.map(
                lambda n: sites[n].submit(pages[n], "#ask form", verdict=["approved", "rejected"][n], text="."), (0, 1)
            )
        )
    [request] = rabi.seen("POST", "/feedback")
    [(verdict,)] = team.sql("SELECT detail FROM access_act")
    assert verdict in request.body["text"]


@pytest.fixture
def world(team, rabi, bridge):
    """Rules that have sent once. The host is on the process without the lease."""
    _first, second = team.start("--manager-url", rabi.origin, **QUICK)
    second.token = second.new_token("host")
    its = World(second, rabi, bridge(site=second))
    until(lambda: its.rules.ask("settings").status_code == 200)
    its.rules.save({its.running: {}}, enabled=True)
    its.plan("p")
    until(its.sent)
    its.finish("p")
    return its


def test_another_takes_over_from_a_killed_holder_and_sends_only_what_was_missed(team, world):
    team.sites[0].stop(kill=True)
    world.wait_out()
    world.rabi.change("p", currentStepId="check")
    databases.set_back(team.folder, "runtime_lease", "expires_at", 30)
    until(lambda: len(world.sent()) == 2, 60)
    assert (world.settled(), '"Check it"' in world.sent()[1]["text"]) == (2, True)


def test_redis_goes_away_and_comes_back(team, world):
    site = world.site
    with site.socket() as socket:
        watch(socket, site, world.sessions["p"])
        team.redis.stop()
        try:
            until(lambda: all("Redis" in each.log() for each in team.sites))
            world.wait_out()
            world.rabi.change("p", title="Meanwhile", currentStepId="check")
            until(lambda: "Meanwhile" in site.drawn(world.sessions["p"]).text())
            assert world.settled() == 1
        finally:
            team.redis.start()
        assert told(socket, site, world.sessions["p"], "Meanwhile")
    until(lambda: len(world.sent()) == 2, 60)
    assert (world.settled(), team.logged()) == (2, {"Redis cannot be reached"})


def test_postgresql_goes_away_and_comes_back(team, world, bridge):
    site, page = world.site, world.site.drawn(world.sessions["p"])
    team.postgres.stop()
    try:
        world.rabi.change("p", title="Meanwhile")
        refused = site.submit(page, "#feedback .composer", text="Kept")
        assert (refused.status, "The database cannot be reached" in refused.source) == (503, True)
        assert site.http.get("/rabiroute/plan-statuses").status_code == 503
        world.host.change(world.sessions["p"], title="Renamed meanwhile")
        until(lambda: "database" in team.sites[0].log())
    finally:
        team.postgres.start()
    until(lambda: "Meanwhile" in site.panel(world.sessions["p"]).text(), 60)
    site.submit(page, "#feedback .composer", text="Kept")
    assert [each.body["text"] for each in world.rabi.seen("POST", "/feedback")] == ["Kept"]
    assert world.host.closed_with()  # The bridge connects again, and is asked for what was not stored.
    world.reconnect(bridge, **world.host.hello)
    until(lambda: team.sql("SELECT stored_title FROM host_session") == [("Renamed meanwhile",)])
    until(lambda: world.host.sessions[world.sessions["p"]]["running"])  # It has taken the comment.
    world.wait_out()
    world.host.change(world.sessions["p"], running=False)
    world.rabi.change("p", currentStepId="check")
    until(lambda: len(world.sent()) == 2)
    assert world.settled() == 2
    assert ["Kept" in each["text"] for each in world.sent()] == [True, False]
    assert team.logged() == {"The database cannot be "}


def test_a_search_gives_the_same_rows_in_the_same_order_as_on_sqlite(team, rabi, data, start_site):
    for number, title in enumerate([*TITLES, "a " * 300 + "far away", "Zebra", "éclair"]):
        for plan_id in (f"B-{number}", f"a_{number}", f"a{number}"):
            rabi.put(
                plan_id,
                "s",
                title=title,
                keywords=["Straße", f"T{number % 3}", "标签"],
                updatedAt="2026-01-01T00:00:00Z",
            )
    (data / "rabisite.sqlite3").touch()
    sites = [team.start("--manager-url", rabi.origin, **QUICK)[1], start_site("--manager-url", rabi.origin, **QUICK)]
    for site in sites:
        site.wait_until_fresh()
    words = ["登录", "录", "oauth", "STRASSE", "%", "_", '"hi"', "a-b", "far away", "a_1", "b-", "É", "\0", "nothing"]
    queries = [{"q": each} for each in words] + [{"sort": each} for each in ("status", "importance")] + [{"tag": "t1"}]
    for query in queries:
        on_postgres, on_sqlite = (site.page("/workspace/", path=rabi.workspace, **query) for site in sites)
        assert on_postgres.status == on_sqlite.status < 500
        assert [each["href"] for each in on_postgres.all("main a")] == [
            each["href"] for each in on_sqlite.all("main a")
        ]
        assert on_postgres.texts("main label") == on_sqlite.texts("main label"), query
    assert len(on_sqlite.all("main a")) >= 9
