"""Snapshots and diffs, on real repositories."""

import itertools
import os
import re
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rabisite.machine.diffs import patch_of
from rabisite.machine.trees import Change, Entry
from rabisite.pages import diff_lines
from rabisite.runtime import exact, highlighting
from rabisite.sessions.changes import diffs, snapshots, stores
from rabisite.sessions.changes.stores import NoChanges
from tests.support.checkout import PRICES, Checkout


@pytest.fixture
def checkout(tmp_path, settings):
    settings.DATA_DIR = tmp_path / "data"
    return Checkout(tmp_path / "my 'orchard' 目录")


def take(checkout):
    return snapshots.take(str(checkout.path))


def since(checkout, before):
    return diffs.between(str(checkout.path), [(before, take(checkout))])


def listed(files):
    return {
        each.path: (each.status, "binary" if each.is_binary else f"+{each.added} -{each.removed}") for each in files
    }


def test_it_leaves_out_earlier_work_and_what_is_ignored(checkout):
    checkout.edit("prices.py", "= 1\n", "= 100\n")
    checkout.write("mine.txt", "The user's draft.\n")
    checkout.write(".gitignore", "build/\n")
    checkout.write(".git/info/exclude", "*.log\n")
    before = take(checkout)
    checkout.edit("prices.py", "= 20\n", "= 21\n")
    checkout.write("build/out.js", "x")
    checkout.write("run.log", "x")
    assert listed(since(checkout, before)) == {"prices.py": ("changed", "+1 -1")}


def test_it_names_new_renamed_deleted_binary_and_large_files_also_after_a_commit(checkout):
    before = take(checkout)
    (checkout.path / "prices.py").rename(checkout.path / "-价 格\t.py")
    (checkout.path / "notes.md").unlink()
    checkout.write("notes.md/inside", "A folder took the file's place.\n")
    checkout.write("logo.png", b"\x89PNG\0")
    checkout.write("large.csv", "1,2\n" * snapshots.FILE_LIMIT)
    checkout.commit()
    files = since(checkout, before)
    assert listed(files) == {
        "-价 格\t.py": ("renamed", "+0 -0"),
        "notes.md": ("deleted", "+0 -1"),
        "notes.md/inside": ("new", "+1 -0"),
        "logo.png": ("new", "binary"),
        "large.csv": ("new", "binary"),
    }
    assert files[0].old_path == "prices.py"


def test_it_changes_nothing_and_runs_nothing_of_the_repositorys(checkout, tmp_path, monkeypatch):
    checkout.edit("notes.md", "Notes", "Stashed")
    checkout.git("stash", "-q")
    checkout.write("staged.py", "x = 1\n")
    checkout.git("add", "staged.py")
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\ncat\n", encoding="utf-8")
    program.chmod(0o755)
    for hook in ("post-index-change", "reference-transaction"):
        shutil.copy(program, checkout.path / ".git/hooks" / hook)
    checkout.write(".gitattributes", "* filter=own diff=own\n")
    for name in ("filter.own.clean", "diff.own.textconv", "diff.own.command", "diff.external", "core.fsmonitor"):
        checkout.git("config", name, str(program))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(checkout.path / ".git/config"))
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", str(program))
    before = take(checkout)
    checkout.edit("prices.py", "= 20", "= 21")
    as_it_was = checkout.contents()
    [file] = since(checkout, before)
    assert "+price_20 = 21" in patch_of(file)
    assert checkout.contents() == as_it_was
    assert not (tmp_path / "ran").exists()
    checkout.git("status")
    assert (tmp_path / "ran").exists(), "git itself does run them"


@pytest.mark.parametrize("kind", ["worktree", "sha256", "split index", "no commit", "crlf", "conflict"])
def test_it_reads_every_kind_of_checkout(checkout, tmp_path, kind):
    if kind == "worktree":
        checkout.git("worktree", "add", "-q", tmp_path / "other")
        checkout.path = tmp_path / "other"
    elif kind == "sha256":
        checkout = Checkout(tmp_path / "other", "--object-format=sha256")
    elif kind == "split index":
        checkout.git("update-index", "--split-index")
    elif kind == "no commit":
        shutil.rmtree(checkout.path / ".git")
        checkout.git("init", "-q")
    elif kind == "crlf":
        checkout.git("config", "core.autocrlf", "true")
        checkout.write("prices.py", PRICES.replace("\n", "\r\n"))
        os.utime(checkout.path / "prices.py", (1e9, 1e9))
        checkout.git("add", "prices.py")
    elif kind == "conflict":
        for branch in (["-b", "other"], ["trunk"]):
            checkout.git("checkout", "-q", *branch)
            checkout.write("notes.md", branch[-1])
            checkout.commit()
        with pytest.raises(subprocess.CalledProcessError):
            checkout.git("merge", "other")
    before = take(checkout)
    checkout.edit("prices.py", "= 20", "= 21")
    assert listed(since(checkout, before)) == {"prices.py": ("changed", "+1 -1")}


def test_it_skips_a_repository_inside_and_its_own_data(checkout, settings):
    settings.DATA_DIR = checkout.path / "data"
    before = take(checkout)
    Checkout(checkout.path / "inner")
    (checkout.path / "link").symlink_to("/etc/passwd")
    [file] = since(checkout, before)
    assert "+/etc/passwd\n" in patch_of(file)


def test_an_edit_by_someone_else_between_two_turns_is_left_out(checkout):
    trees = [take(checkout)]
    for line in (1, 10, 20):
        checkout.edit("prices.py", f"= {line}\n", "= 0\n")
        trees.append(take(checkout))
    files = diffs.between(str(checkout.path), [(trees[0], trees[1]), (trees[2], trees[3])])
    assert [(each.added, each.is_again) for each in files] == [(1, False), (1, True)]
    assert not any("price_10 = 0" in patch_of(each) for each in files)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=8))
def test_unbroken_edits_join_into_one_or_none(contents):
    versions = [Entry("100644", str(each)) for each in contents]
    joined = diffs.joined(("file", Change(*each)) for each in itertools.pairwise(versions))
    assert joined == ({} if contents[0] == contents[-1] else {"file": [Change(versions[0], versions[-1])]})


def test_it_says_why_it_cannot(checkout, monkeypatch):
    take(checkout)
    with monkeypatch.context() as changed, pytest.raises(NoChanges, match="git is not installed"):
        changed.setenv("PATH", "")
        take(checkout)
    checkout.write("new", "x")
    with monkeypatch.context() as changed, pytest.raises(NoChanges, match="Too many files"):
        changed.setattr(snapshots, "_NEW_FILES_LIMIT", 0)
        take(checkout)
    shutil.rmtree(checkout.path)
    with pytest.raises(NoChanges, match="no longer there"):
        take(checkout)


def test_a_removed_worktrees_changes_outlive_its_branch(checkout, tmp_path):
    checkout.git("worktree", "add", "-qb", "side", tmp_path / "side")
    side = checkout.at(tmp_path / "side")
    before = take(side)
    side.write("draft", "Only on the branch\n")
    side.commit()
    after = take(side)
    snapshots.keep(str(side.path), [before, after], beside=checkout.tip())
    checkout.git("worktree", "remove", side.path)
    checkout.git("branch", "-D", "side")
    checkout.git("gc", "-q", "--prune=now")
    [file] = diffs.between(str(side.path), [(before, after)])
    assert "+Only on the branch" in patch_of(file)


def test_old_snapshots_go_and_the_next_one_still_works(checkout):
    folder, later = str(checkout.path), datetime.now(UTC) + timedelta(seconds=5)
    checkout.write("draft", "first\n")
    first = take(checkout)
    checkout.write("draft", "second\n")
    second = take(checkout)
    snapshots.drop_old(later, {folder})
    checkout.write("draft", "third\n")
    assert listed(since(checkout, second)) == {"draft": ("changed", "+1 -1")}
    with pytest.raises(NoChanges, match="no longer kept"):
        since(checkout, first)
    snapshots.drop_old(later, set())
    assert list(stores.stores_folder().glob("*/")) == []


def test_lines_that_look_like_a_patch_or_end_oddly_keep_their_numbers(checkout):
    checkout.write("odd.sql", "-- a/x\nsame\n")
    before = take(checkout)
    checkout.write("odd.sql", b"++ b/x\nsame\n@@ -1 +1 @@\na\rb\x0c\xff\n\nend")
    [hunk] = diff_lines.draw(since(checkout, before)[0]).hunks
    kinds = [("removed", 1), ("added", 1), ("same", 2), *(("added", number) for number in range(3, 7))]
    assert [(each.kind, each.number) for each in hunk] == kinds


@given(
    st.sampled_from(["a.py", "a.html", "a.md", "a.json", "a.sh", "a.yaml", "Makefile", "unknown"]),
    st.lists(st.text("<>&\"'`#/*\\ \t\r\ufeff\u202eif1价", max_size=12), max_size=5),
)
def test_highlighting_keeps_every_character_as_text(name, lines):
    drawn = [re.sub(r'<span class="\w+">|</span>', "", each) for each in highlighting.render(name, lines)]
    assert drawn == list(map(exact.marked, lines))
