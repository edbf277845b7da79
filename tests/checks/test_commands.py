"""An owner's command: what it is given, what is kept of its output, and that nothing of it is left."""

import sys
import time

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plans.checks import complaints
from rabisite.machine import commands
from rabisite.machine.commands import RunningCommand
from tests.support.tasks import is_alive
from tests.support.waiting import until

# Each child outlives its parent. The first is a daemon, and the second has cleared its environment.
LEAVES_CHILDREN = """
import os, subprocess, sys, time
sleep = [sys.executable, "-c", "import time; time.sleep(120)"]
bare = {name: value for name, value in os.environ.items() if "RABISITE" not in name}
print(subprocess.Popen(sleep, start_new_session=True).pid, subprocess.Popen(sleep, env=bare).pid, "started")
time.sleep(float(sys.argv[1]))
"""


def start(folder, script, *arguments):
    (folder / "script.py").write_text(script, encoding="utf-8")
    return RunningCommand(f'"{sys.executable}" script.py {" ".join(arguments)}', folder, folder.name, {})


@pytest.mark.parametrize("ending", ["by itself", "stopped", "its keeper is killed"])
def test_it_leaves_no_process(tmp_path, ending):
    command = start(tmp_path, LEAVES_CHILDREN, "0" if ending == "by itself" else "120")
    until(lambda: "started" in command.output)
    daemon, bare = map(int, command.output.split()[:2])
    if ending == "stopped":
        command.stop()
    elif ending == "its keeper is killed":
        psutil.Process(bare).kill()  # Nothing could find this one.
        command._keeper.kill()
    assert (command.wait(30) == 0) == (ending == "by itself")
    assert not is_alive(daemon)
    until(lambda: not is_alive(bare))


def test_only_the_end_of_its_output_is_kept_as_a_terminal_would_show_it(tmp_path, monkeypatch):
    monkeypatch.setenv("RABISITE_SECRET_KEY", "hidden")
    script = r"""
import os, sys
sys.stdout.buffer.write(b"x" * 3_000_000 + b"\n10%\r100%\r\n\x1b[31m\xe6\x9e\x9c\x1b[0m\0\xff\n")
print(os.environ.get("RABISITE_SECRET_KEY"), repr(sys.stdin.read()), flush=True)
sys.exit(3)
"""
    command = start(tmp_path, script)
    assert command.wait(30) == 3
    assert command.output.splitlines()[1:] == ["100%", "果\ufffd", "None ''"]
    assert len(command.output) <= commands.OUTPUT_LIMIT


@pytest.mark.parametrize("text", ["{fails}\n{passes}", "{fails} | {passes}"])
def test_it_fails_when_any_part_of_it_does(tmp_path, text):
    if "|" in text and sys.platform == "win32":
        pytest.skip("cmd reports only the end of a pipe.")
    parts = {"fails": f'"{sys.executable}" -c "exit(3)"', "passes": f'"{sys.executable}" -c "pass"'}
    assert RunningCommand(text.format(**parts), tmp_path, tmp_path.name, {}).wait(30) == 3


def test_many_empty_lines_take_no_time():
    began_at = time.process_time()
    assert complaints.failed_tests("\n" * commands.OUTPUT_LIMIT + "x") is None
    assert time.process_time() - began_at < 1


@pytest.mark.parametrize(
    ("output", "count"),
    [
        ("==== 3 failed, 40 passed in 1.20s ====", 3),
        ("1 failed, 2 passed in 0.1s", 1),
        ("Test Suites: 1 failed, 1 total\nTests:       4 failed, 9 passed, 13 total", 4),
        (" Test Files  1 failed (1)\n      Tests  2 failed | 5 passed (7)", 2),
        ("# pass 3\n# fail 2\n# cancelled 0", 2),
        ("ℹ fail 5", 5),
        ("test result: FAILED. 7 passed; 1 failed; 0 ignored", 1),
        ("  12 passing\n  2 failing", 2),
        ("FAILED (failures=1, errors=2)", 3),
        ("10 examples, 1 failure", 1),
        ("# fail 0\nsrc/a.ts(3,1): error TS2304", None),
    ],
)
def test_failed_tests_are_counted_from_the_runners_summary(output, count):
    assert complaints.failed_tests(output) == count


def test_without_a_count_the_last_line_that_names_trouble_is_told():
    output = "$ npm test\n> jest\nsh: 1: jest: not found\n\nDone in 2 s\n---"
    assert complaints.line_of(output) == "sh: 1: jest: not found"
    assert complaints.line_of("$ pytest --maxfail=1\nno tests ran") == "no tests ran"


@given(st.text() | st.text("FAILED (errors=0123456789)\n#l"))
def test_any_output_gives_one_short_line(output):
    assert len(complaints.line_of(output).splitlines()) <= 1
    assert complaints.failed_tests(output) != 0
