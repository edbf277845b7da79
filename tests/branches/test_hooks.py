"""The repository's hooks run once the owner has pressed Merge, and the checkout is merged or untouched."""

import os

import pytest

from tests.support.branches import Job, everything_in

pytestmark = pytest.mark.skipif(os.name == "nt", reason="The hooks are shell scripts.")

HOOKS = ["pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit", "post-merge"]


def output_of(job):
    return job.branch.merges.last().output


def test_none_runs_before_merge(checkout, tmp_path):
    for name in [*HOOKS, "post-checkout", "post-index-change", "reference-transaction"]:
        checkout.hook(name, f"touch '{tmp_path}/{name}.ran'")
    job = Job(checkout).make()
    job.files.write("a", "1\n")
    Job(checkout, after=[job]).make()
    job.discard()
    job.restore()
    assert list(tmp_path.glob("*.ran")) == []


@pytest.mark.parametrize(
    ("is_squash", "expected"),
    [
        (True, ["pre-commit", "prepare-commit-msg", "commit-msg", "post-merge", "post-commit"]),
        (False, ["pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-merge"]),
    ],
)
def test_they_run_on_the_target_and_their_output_is_kept(job, checkout, is_squash, expected):
    for name in HOOKS:
        checkout.hook(name, "echo on $(git branch --show-current) with $(cat a)")
    job.files.write("a", "1\n")
    assert job.merge(is_squash=is_squash) == ""
    assert output_of(job).splitlines() == [line for name in expected for line in (f"$ {name}", "on trunk with 1")]
    assert len(checkout.git("worktree", "list").splitlines()) == 2


def test_they_see_what_is_staged_and_what_the_user_has_installed(job, checkout):
    checkout.write("data/tool", "installed\n")
    checkout.hook("pre-commit", "git diff --cached --name-only; cat data/tool")
    job.files.write("a", "1\n")
    job.merge()
    assert output_of(job) == "$ pre-commit\na\ninstalled"
    assert checkout.read("data/tool") == "installed\n"


def test_a_hook_that_the_agent_wrote_does_not_judge_its_work(checkout):
    checkout.write(".hooks/pre-commit", "#!/bin/sh\necho mine\n")
    (checkout.path / ".hooks/pre-commit").chmod(0o755)
    checkout.commit()
    checkout.git("config", "core.hooksPath", ".hooks")
    job = Job(checkout).make()
    job.files.edit(".hooks/pre-commit", "mine", "theirs")
    job.merge()
    assert output_of(job) == "$ pre-commit\nmine"


@pytest.mark.parametrize("name", ["pre-commit", "prepare-commit-msg", "commit-msg", "reference-transaction"])
def test_one_that_refuses_leaves_the_checkout_untouched(job, checkout, name):
    job.files.write("notes.md", "Theirs\n")
    checkout.hook(name, "echo Not like this >&2; exit 1")
    before = everything_in(checkout)
    assert "Nothing was merged" in job.merge()
    assert "Not like this" in output_of(job)
    assert everything_in(checkout) == before
    assert job.branch.state == "open"


def test_the_owner_can_skip_the_checks(job, checkout):
    job.files.write("a", "1\n")
    checkout.hook("pre-commit", "exit 1")
    assert job.merge(is_verified=False) == ""


def test_a_hook_may_add_to_the_message(job, checkout):
    job.files.write("a", "1\n")
    checkout.hook("commit-msg", 'printf "\\nChange-Id: 7\\n" >> "$1"')
    job.merge()
    assert checkout.git("log", "-1", "--format=%B") == b"Prune the trees\n\nChange-Id: 7\n\n"


@pytest.mark.parametrize("ending", ["git add a", "exit 1"])
def test_what_a_formatter_changes_is_shown_before_it_lands(job, checkout, ending):
    job.files.write("a", "messy\n")
    checkout.hook("pre-commit", f"if grep -q messy a; then echo tidy > a; {ending}; fi")
    before, seen = everything_in(checkout), job.review()
    assert "A hook changed some files" in job.merge(seen)
    assert everything_in(checkout) == before
    assert "has changed since you saw it" in job.merge(seen)
    assert job.merge() == ""
    assert checkout.read("a") == "tidy\n"
    assert job.review().is_empty


def test_work_that_changes_while_a_hook_runs_is_not_merged(job, checkout):
    job.files.write("a", "1\n")
    checkout.hook("pre-commit", f"echo 2 > '{job.files.path}/a'")
    assert "has changed since you saw it" in job.merge()
    assert not (checkout.path / "a").exists()


@pytest.mark.parametrize("is_squash", [True, False])
def test_a_signer_that_fails_leaves_the_checkout_untouched(job, checkout, is_squash):
    job.files.write("a", "1\n")
    checkout.git("config", "commit.gpgSign", "true")
    checkout.git("config", "gpg.program", "false")
    before = everything_in(checkout)
    assert "could not make the commit" in job.merge(is_squash=is_squash)
    assert "failed to sign" in output_of(job)
    assert everything_in(checkout) == before


def test_a_hook_that_builds_and_refuses_leaves_the_users_ignored_files(job, checkout):
    checkout.write("data/build.js", "mine\n")
    checkout.hook("pre-commit", "echo theirs > data/build.js; exit 1")
    job.files.write("a", "1\n")
    assert "refused" in job.merge()
    assert checkout.read("data/build.js") == "mine\n"


def test_a_package_of_the_workspace_is_the_results_and_an_installed_one_the_users(job, checkout):
    checkout.write(".git/info/exclude", "node_modules/\n")
    checkout.write("node_modules/@shop/tool/index", "installed\n")
    (checkout.path / "node_modules/@shop/notes").symlink_to("../../notes.md")
    checkout.hook("pre-commit", "cat node_modules/@shop/notes node_modules/@shop/tool/index")
    job.files.write("notes.md", "Theirs\n")
    job.merge()
    assert output_of(job) == "$ pre-commit\nTheirs\ninstalled"
    assert checkout.read("node_modules/@shop/tool/index") == "installed\n"


def test_a_hook_can_call_another_and_find_what_was_merged(job, checkout):
    checkout.hook("helper", "echo helped")
    checkout.hook("pre-commit", ".git/hooks/helper")
    checkout.hook("post-merge", "git diff --name-only ORIG_HEAD HEAD")
    job.files.write("a", "1\n")
    job.merge()
    assert output_of(job) == "$ pre-commit\nhelped\n$ post-merge\na"
    assert (checkout.path / ".git/hooks/helper").is_file()
