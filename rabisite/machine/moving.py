"""Moving a branch and its checkout to a new commit: wholly, or not at all.

That takes several git commands, so it is done by a process of its own, which outlives a site that is killed. It first
locks the branch at the commit that was shown. If it is killed too, `settle` mends the checkout from its notes.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import msgspec
from filelock import FileLock

from rabisite.machine import checkouts, mending, processes, trees
from rabisite.machine.git import Git, GitError
from rabisite.machine.obstacles import Blocked, Cause

_ORDER, _BEGUN, _LOG = "move.json", "begun", "move.log"
_LOCK_SECONDS = 2  # An editor's `git status` holds the index for a moment.


class Move(msgspec.Struct, frozen=True):
    repository: str
    branch: str
    old: str
    new: str
    reason: str  # for the reflog


def make(move: Move, scratch: Path) -> str:
    """Returns what went wrong, if anything. Only the branch itself says whether it has moved."""
    _wait_for_locks(move)
    _write_down(scratch / _ORDER, msgspec.json.encode(move))
    _in_its_own_process(scratch)
    settle(scratch)
    return (scratch / _LOG).read_text(encoding="utf-8", errors="replace").strip()


def is_unsettled(scratch: Path) -> bool:
    return (scratch / _ORDER).is_file()


def settle(scratch: Path) -> None:
    """Afterwards the move is whole or undone, and will not begin any more."""
    if not is_unsettled(scratch):
        return
    with FileLock(scratch / "lock"):
        _mend(scratch)
        (scratch / _ORDER).unlink()


def carry_out(scratch: Path) -> None:
    with FileLock(scratch / "lock"):
        if not is_unsettled(scratch):  # It was settled while this process started.
            return
        try:
            _move(_read(scratch), scratch)
        except (Blocked, GitError) as error:
            with (scratch / _LOG).open("a", encoding="utf-8", errors="replace") as log:
                log.write("" if isinstance(error, Blocked) else str(error))  # The review names an obstacle.
            _mend(scratch)


def _in_its_own_process(scratch: Path) -> None:
    command = [sys.executable, "-m", "rabisite.machine.moving", str(scratch)]
    with (scratch / _LOG).open("ab") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        processes.start(command, os.environ, cwd=Path(__file__).parents[2], **streams).wait()


def _wait_for_locks(move: Move) -> None:
    """Any lock that is there after a crash is then this move's own."""
    repository = Git(Path(move.repository))
    holder = checkouts.holder_of(repository, move.branch)
    locks = checkouts.locks_for(Git(holder), move.branch) if holder else []
    deadline = time.monotonic() + _LOCK_SECONDS
    while held := [str(each) for each in locks if each.exists()]:
        if time.monotonic() > deadline:
            raise Blocked(Cause.LOCKED, paths=tuple(held))
        time.sleep(0.05)


def _move(move: Move, scratch: Path) -> None:
    repository = Git(Path(move.repository))
    holder = checkouts.holder_of(repository, move.branch)
    git = Git(holder) if holder else repository
    if holder and (obstacles := checkouts.obstacles_in(holder, trees.changes(git, move.old, move.new))):
        raise Blocked(obstacles[0].cause)
    _write_down(scratch / _BEGUN, os.fsencode(holder or ""))
    # The owner has pressed Merge, so the hook that guards branches has its say.
    command = ("update-ref", "-m", move.reason, "--stdin")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (scratch / _LOG).open("ab") as log, git.with_a_name().with_hooks().start(*command, stderr=log, **pipes) as ref:
        # Leaving this block closes git's input, and it then drops the transaction.
        _tell(ref, "start")
        _tell(ref, f"update refs/heads/{move.branch} {move.new} {move.old}\nprepare")
        if checkouts.holder_of(repository, move.branch) != holder:
            raise Blocked(Cause.UNDER_WAY)
        if holder:
            git.attempt("update-index", "-q", "--refresh")  # Else a file that was only touched counts as edited.
            if checkouts.in_the_way(holder, trees.changes(git, move.old, move.new)):
                (scratch / _BEGUN).unlink()  # It came just now, and must not be taken for the merge's own.
                raise Blocked(Cause.IN_THE_WAY)
            git.run("read-tree", "-m", "-u", move.old, move.new)
        _tell(ref, "commit")
    (scratch / _BEGUN).unlink()


def _tell(transaction: "subprocess.Popen[bytes]", command: str) -> None:
    assert transaction.stdin
    assert transaction.stdout
    os.write(transaction.stdin.fileno(), os.fsencode(f"{command}\n"))
    if not transaction.stdout.readline().rstrip().endswith(b": ok"):
        raise GitError("")  # It has said why in the log.


def _mend(scratch: Path) -> None:
    begun = scratch / _BEGUN
    if not begun.is_file():
        return
    move, holder = _read(scratch), os.fsdecode(begun.read_bytes())
    git = Git(Path(holder or move.repository))
    if git.folder.is_dir():
        mending.clear_locks(git, move.branch, since=begun.stat().st_mtime)
        if holder:
            mending.finish_or_undo(git, move.branch, move.old, move.new)
    begun.unlink()


def _read(scratch: Path) -> Move:
    return msgspec.json.decode((scratch / _ORDER).read_bytes(), type=Move)


def _write_down(file: Path, content: bytes) -> None:
    """It must be on the disk before anything else changes, in case the power fails."""
    draft = file.with_suffix(".draft")
    with draft.open("wb") as opened:
        opened.write(content)
        opened.flush()
        os.fsync(opened.fileno())
    draft.replace(file)


if __name__ == "__main__":
    carry_out(Path(sys.argv[1]))
