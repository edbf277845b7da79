import time


def until(probe, seconds=60):
    """The first true value of `probe`. The limit only ends a test that would hang; it measures nothing."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (value := probe()):
        assert time.monotonic() < deadline, f"Still {value!r} after {seconds} s."
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)  # A probe often draws a page, and takes the processor from what it waits for.
    return value


def quiet(count, seconds=0.8):
    """Wait until `count()` has stopped changing, and return it."""

    def settled():
        before = count()
        time.sleep(seconds)
        return before == count() and [before]

    return until(settled, 120)[0]
