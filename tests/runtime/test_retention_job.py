from tests.support import databases
from tests.support.waiting import until


def test_a_running_site_applies_the_setting(data, start_site):
    site = start_site()
    site.http.post("/advance/brake/")
    site.stop()
    databases.set_back(data, "access_act", "at", 31 * 86400)
    assert databases.sql(data, "SELECT who FROM access_act") == [("tests (token)",)]
    start_site(record_days=30)
    until(lambda: not databases.sql(data, "SELECT who FROM access_act"))
