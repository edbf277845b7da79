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


def test_it_does_not_skip_past_a_program_that_the_site_waits_for():
    async def wait_for_a_program():
        loop, has_exited = asyncio.get_running_loop(), asyncio.Event()
        program = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(0.2)"])

        def wait():
            program.wait()
            loop.call_soon_threadsafe(has_exited.set)

        threading.Thread(target=wait, daemon=True).start()
        async with asyncio.timeout(60):
            await has_exited.wait()
        return program.returncode

    with Clock() as clock:
        assert clock.run(wait_for_a_program()) == 0
