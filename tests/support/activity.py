"""Whether a stand-in, a thread or a program is at work. The site's clock skips ahead only while none is."""

import contextlib
import subprocess
import threading
from unittest import mock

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


@contextlib.contextmanager
def watching_programs():
    """A program that the site starts lives in real time, so it counts as at work until it exits."""
    programs, start_program = [], subprocess.Popen.__init__

    def start_and_note(program, *arguments, **named):
        start_program(program, *arguments, **named)
        if threading.current_thread() is not threading.main_thread():  # That one is the test's own.
            programs.append(program)

    def is_one_running():
        return any(each.poll() is None for each in programs)

    watch(is_one_running)
    try:
        with mock.patch.object(subprocess.Popen, "__init__", start_and_note):
            yield
    finally:
        unwatch(is_one_running)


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
