"""Whether a stand-in or a test's thread is at work. The site's clock skips ahead only while none is."""

import contextlib
import threading

_working = set()
_checks = set()


def is_busy():
    # Twice, because work that is handed from one thread to another can slip past a single look.
    return any(any(check() for check in list(_checks)) or _working for _look in range(2))


def watch(check):
    """`check` says whether there is input that no thread has taken yet."""
    _checks.add(check)


def unwatch(check):
    _checks.discard(check)


@contextlib.contextmanager
def working():
    _working.add(threading.current_thread())
    try:
        yield
    finally:
        _working.discard(threading.current_thread())


@contextlib.contextmanager
def resting(is_over=lambda: False):
    """For a wait on purpose, such as a server's that has frozen. The thread counts as at work once that is over."""
    thread = threading.current_thread()
    if thread not in _working:
        yield
        return
    _checks.add(check := lambda: is_over())
    _working.discard(thread)
    try:
        yield
    finally:
        _working.add(thread)
        _checks.discard(check)


def forget_threads():
    """One that an earlier test left waiting would hold up the next test's clock."""
    _working.clear()


def start(work, *arguments):
    """Run `work` on a thread that counts as at work from now, however late it is scheduled."""

    def run():
        with working():
            work(*arguments)

    thread = threading.Thread(target=run, daemon=True)
    _working.add(thread)
    thread.start()
