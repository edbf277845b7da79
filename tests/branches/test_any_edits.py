"""The three rules, for drawn edits of the user and the agent and a kill at a drawn git command.

Each edit writes a line that nothing else has, so that comparing files shows where it has gone.
"""

import contextlib
import itertools
import math
import shutil
import subprocess
import tempfile
from pathlib import Path

from hypothesis import event, given, settings
from hypothesis import strategies as st

from tests.support.branches import Job, everything_in, killed_at, restart, state_of
from tests.support.checkout import Checkout

PATHS = ["notes.md", "logo.png", "new", "new/inner", ".env", "data", "data/orders", "lib/notes.md", "web/page"]
KINDS = ["write", "stage", "commit", "delete", "link", "repository", "submodule", "rename", "switch"]
edits = st.tuples(st.sampled_from(KINDS + KINDS[:3]), st.sampled_from(PATHS))
# Both at one path, which drawing their edits apart would seldom give.
clashes = st.tuples(
    st.sampled_from(["write", "write", "commit"]),
    st.sampled_from(["stage", "commit", "link"]),
    st.sampled_from([".env", "data", "data/orders", "notes.md", "logo.png"]),
)
kills_at = st.one_of(
    st.just({"number": math.inf}),
    st.sampled_from([{"number": each} for each in range(1, 150)]),
    st.sampled_from([{"number": each, "of_the_move": True} for each in range(25, 0, -1)]),
)
_numbers = itertools.count()


def edit(files, kind, name, link_to):
    place, line = files.path / name, f"only {next(_numbers)}\n"
    if any(each.is_symlink() for each in place.parents):
        return
    # One that the earlier edits have made impossible is passed over.
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        if kind in ("write", "stage", "commit") and not place.is_symlink():
            files.write(name, f"\0{line}" if name.endswith(".png") else line)
            if kind != "write":
                files.git("add", "-f", name)
            if kind == "commit":
                files.git("commit", "-qm", "Work")
        elif kind == "delete":
            place.unlink()
        elif kind == "link":
            place.symlink_to(link_to / name)
        elif kind == "repository":
            Checkout(files.path / "web").write("page", line)
        elif kind == "submodule":
            files.write("lib/fix", line)
            files.at(files.path / "lib").commit()
        elif kind == "rename":
            files.git("branch", "-m", f"renamed-{next(_numbers)}")
        elif kind == "switch":
            files.git("switch", "-qc", f"other-{next(_numbers)}")


def files_of(checkout, tree):
    """As `state_of` would find them."""
    found = {}
    for line in checkout.git("ls-tree", "-rz", tree).decode().split("\0")[:-1]:
        mode, kind, object_id, name = line.split(maxsplit=3)
        if kind == "blob":
            found[name] = (b"link to " if mode == "120000" else b"") + checkout.git("cat-file", "blob", object_id)
    return found


def settle_conflicts(job, side):
    for _round in range(4):
        for each in job.review().open_conflicts:
            job.choose(each.path, side if side in each.options else next(iter(each.options)))


def assert_landed_as_shown(checkout, seen, before):
    assert checkout.tip(f"refs/heads/{seen.target}^{{tree}}") == seen.tree
    assert checkout.tip(f"refs/heads/{seen.target}^") == seen.onto
    old, new = files_of(checkout, seen.onto), files_of(checkout, seen.tree)
    assert not any(b"<<<<<<<" in each for each in new.values())
    expected = dict(before["files"])
    if checkout.git("branch", "--show-current").decode().strip() == seen.target:
        for name in {name for name in old | new if old.get(name) != new.get(name)}:
            assert expected.pop(name, None) == old.get(name), f"{name} was only in the checkout"
            if name in new:
                expected[name] = new[name]
    assert state_of(checkout.path) == expected


def assert_removal_loses_only_what_it_names(job, checkout):
    own, named = state_of(job.files.path), job.named_losses()
    assert job.remove() == ""
    kept = b"".join(
        each.git("log", "--branches", "--text", "-p") for each in (checkout, checkout.at(checkout.path / "lib"))
    )
    for name, content in own.items():
        is_named = any(name == each or name.startswith(each.rstrip("/") + "/") for each in named)
        assert is_named or content.removeprefix(b"link to ").split(b"\n")[0] in kept, f"{name} is lost"


def assert_discard_can_be_undone(job):
    before = everything_in(job.files)
    assert job.discard() == ""
    assert job.restore() == ""
    assert everything_in(job.files) == before


@settings(max_examples=25)
@given(
    clash=clashes,
    users=st.lists(edits, max_size=3),
    agents=st.lists(edits, min_size=2, max_size=5),
    late=st.sampled_from([None, None, None, "user", "agent"]),
    late_edit=edits,
    side=st.sampled_from(["task", "other"]),
    is_squash=st.booleans(),
    kill=kills_at,
)
def test_the_three_rules_hold(
    checkout, library, tmp_path, clash, users, agents, late, late_edit, side, is_squash, kill
):
    checkout = checkout.at(shutil.copytree(checkout.path, Path(tempfile.mkdtemp(dir=tmp_path), "shop")))
    job = Job(checkout).make()
    users_kind, agents_kind, path = clash
    for each in [(users_kind, path), *users]:
        edit(checkout, *each, link_to=tmp_path)
    for each in [(agents_kind, path), *agents]:
        edit(job.files, *each, link_to=checkout.path)
    if not job.review().has_target:
        job.aim_at(checkout.git("branch", "--show-current").decode().strip())
    settle_conflicts(job, side)
    seen = job.review()
    if late:
        edit(checkout if late == "user" else job.files, *late_edit, link_to=tmp_path)
    before, work = everything_in(checkout), state_of(job.files.path)

    with killed_at(**kill) as kills:
        job.merge(seen, is_squash=is_squash)
    restart()

    event(f"{job.branch.state}, {'killed' if kills else 'not killed'}")
    assert state_of(job.files.path) == work
    if job.branch.state == "merged":
        assert_landed_as_shown(checkout, seen, before)
        assert_removal_loses_only_what_it_names(job, checkout)
    else:
        assert kills or late or not seen.can_land, job.branch.problem
        assert everything_in(checkout) == before
        assert_discard_can_be_undone(job)
