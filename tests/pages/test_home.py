from tests.support.waiting import until


def badges(page):
    return {
        row.select_one("[data-session]")["data-session"]: row.select_one(".badge")
        for row in page.all("li:has([data-session])")
    }


def test_it_lists_bound_sessions_and_keeps_staleness_in_the_tooltip(site, rabi):
    rabi.put("a", "one", role="paused")
    rabi.put("b", "two")
    rabi.put("c", "two", role="completed")
    rabi.sessions["three"] = "Mika"
    fresh = badges(site.connect(rabi).page("/"))
    assert {name: badge.text for name, badge in fresh.items()} == {
        "one": "Paused",
        "two": "Multiple plans",
        "three": "No plan",
    }
    rabi.go_down()
    stale = until(lambda: (page := site.page("/")).all("#trouble") and badges(page))
    assert [(each.text, each["data-colours"]) for each in stale.values()] == [
        (each.text, each["data-colours"]) for each in fresh.values()
    ]
    assert ("out of date" in fresh["one"]["title"], "out of date" in stale["one"]["title"]) == (False, True)


def test_the_sample_is_refused_with_another_manager(site, rabi):
    assert site.connect(rabi).http.post("/sample/").status_code == 409
