from tests.support.faults import HurriedFaultRun


def test_a_short_fault_run_sends_every_change_and_none_twice(data):
    outcome = HurriedFaultRun(data, plans=30, rounds=5, seconds_a_kill=5).run()
    assert (outcome.changes, outcome.duplicates, outcome.unsent, outcome.logged) == (150, 0, 0, "")
    assert 0 < outcome.uncertain <= outcome.faults + outcome.kills
