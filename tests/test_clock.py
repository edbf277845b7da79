"""The clock of the site in process. A wrong skip would fail other tests, and only on a busy machine."""

import asyncio
import subprocess
import sys
import threading
import time

from tests.support.in_process.clock import Clock


def test_it_skips_a_wait_in_which_nothing_is_at_work():
    with Clock() as clock:
        began = time.monotonic()
        clock.advance(86_400)
        assert time.monotonic() - began >= 86_400


def start_a_slow_program():
    """As the site starts an agent: a thread of its own waits for the exit."""
    loop = asyncio.get_running_loop()
    exit_code = loop.create_future()
    program = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(0.2)"])
    threading.Thread(target=lambda: loop.call_soon_threadsafe(exit_code.set_result, program.wait())).start()
    return exit_code


def test_it_does_not_skip_past_a_program_that_the_site_waits_for():
    async def wait_for_it():
        return await asyncio.wait_for(start_a_slow_program(), 60)

    with Clock() as clock:
        assert clock.run(wait_for_it()) == 0
