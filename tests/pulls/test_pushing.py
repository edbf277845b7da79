"""What was shown is pushed, and has one pull request. The real gh and git speak to a stand-in."""

from unittest import mock

import pytest
from django.core.exceptions import ValidationError

from plans.pulls import pushing
from rabisite.machine import github
from tests.support.branches import Killed, everything_in, restart
from tests.support.environment import path_without


def test_every_press_goes_to_one_pull_request_and_keeps_what_was_edited_there(hub, job, checkout):
    checkout.git("config", "push.followTags", "true")
    checkout.git("tag", "-am", "Private", "private")
    mine, seen = checkout.tip(), job.form()
    for _press in range(2):
        assert job.push(seen, title=" Prune\u3000the 树 ", body="@why\r\n{owner}") == ""
    (pull,) = hub.pulls
    assert (pull["title"], pull["body"]) == ("Prune the 树", "@why\n{owner}")
    assert len(hub.writes) == 1
    assert hub.main.git("show", f"{job.branch.name}:pruned.txt") == b"1\n"
    assert hub.main.git("tag") == b""
    assert checkout.tip() == mine

    job.files.write("pruned.txt", "2\n")
    job.files.git("commit", "-qa", "--amend", "-m", "Better")
    seen = job.form()
    assert job.brief.words == "PR #1: newer work is not pushed"
    pull["body"] = "Edited on GitHub"
    assert job.push(seen, title="Better") == ""
    assert hub.main.tip(job.branch.name) == job.files.tip()
    assert [(each["title"], each["body"]) for each in hub.pulls] == [("Better", "Edited on GitHub")]
    assert job.brief.words == "PR #1: open"


def test_work_that_was_not_shown_is_not_pushed_and_the_text_is_kept(hub, job):
    seen = job.form()
    job.files.write("secret", "1\n")
    assert "has changed since you saw it" in job.push(seen, title="Mine", body="All of it")
    assert hub.main.git("branch", "--list", "rabisite/*") == b""
    again = job.form()
    assert (again.title, again.body) == ("Mine", "All of it")


def test_a_lost_answer_and_a_kill_make_no_second_one(hub, job):
    seen, hub.loses_an_answer = job.form(), True
    assert "The branch is pushed, but gh failed" in job.push(seen)
    hub.is_down = False
    with mock.patch.object(github, "read", side_effect=Killed), pytest.raises(Killed):
        job.push(seen)
    restart()
    assert "cut off" in job.branch.problem
    assert job.push(seen) == ""
    assert len(hub.writes) == 1
    assert job.pull.number == 1


def test_the_commits_of_others_are_never_overwritten(hub, job, checkout):
    job.push()
    name, before = job.branch.name, job.files.tip()
    theirs = hub.commit_to(name, "theirs", "1\n")
    job.files.write("pruned.txt", "2\n")
    assert "Someone else has pushed" in job.push()
    assert hub.main.tip(name) == theirs

    job.files.git("pull", "-q", "--no-rebase", "--no-edit", "origin", name)
    assert job.push() == ""
    job.files.git("reset", "-q", "--hard", before)  # The tip is now the site's own, and theirs lies below it.
    job.files.write("pruned.txt", "3\n")
    assert "Someone else has pushed" in job.push()
    assert hub.main.git("show", f"{name}:theirs") == b"1\n"


def test_the_users_hook_judges_the_work_and_no_password_is_shown(hub, job, checkout):
    checkout.git("config", "core.hooksPath", "hooks")
    for place, script in ((checkout, 'cat pruned.txt; echo "at https://ada:s3cret@x/y"; exit 1'), (job.files, "true")):
        place.write("hooks/pre-push", f"#!/bin/sh\n{script}\n")
        (place.path / "hooks/pre-push").chmod(0o755)
    checkout.write(".git/info/exclude", "hooks/\n")
    assert "The push failed" in job.push()
    assert job.pull.output.startswith("1\nat https://x/y")
    assert hub.pulls == []


def test_a_remote_that_asks_for_a_password_fails_at_once(hub, job, checkout, tmp_path, monkeypatch):
    checkout.hook("ask", f"touch '{tmp_path / 'asked'}'")
    monkeypatch.setenv("GIT_ASKPASS", str(checkout.path / ".git/hooks/ask"))
    checkout.git("remote", "set-url", "origin", hub.server.origin.replace("//", "//my-long-token@") + "/acme/shop")
    problem = job.push()
    assert "could not read Password" in problem
    assert "my-long-token" not in problem
    assert not (tmp_path / "asked").exists()


def test_from_a_fork_it_is_opened_upstream_and_a_strangers_is_not_taken_for_it(hub, job, checkout):
    checkout.git("remote", "rename", "origin", "upstream")
    fork = hub.add_repository("ada/shop", "origin")
    hub.open(f"mallory:{job.branch.name}")
    assert job.push() == ""
    assert hub.pulls[1]["head"] == f"ada:{job.branch.name}"
    assert fork.tip(job.branch.name) == job.files.tip()
    hub.merge()
    job.follow()
    assert job.branch.state == "merged"


def test_it_names_the_users_unpushed_commits_and_needs_the_target_there(hub, job, checkout):
    assert job.form().offer.foreign_commits == []
    checkout.git("commit", "-qm", "Not for the public", "--allow-empty")
    checkout.git("branch", "private")
    job.files.git("merge", "-q", "trunk")
    assert job.form().offer.foreign_commits == ["Not for the public"]
    job.aim_at("private")
    assert "origin has no branch private" in job.push()
    assert hub.main.git("branch", "--list", "rabisite/*") == b""


def test_a_choice_that_a_push_would_ignore_stops_it(hub, job, checkout):
    checkout.write("pruned.txt", "Mine, and untracked\n")
    job.choose("pruned.txt", "other")
    job.files.write("more", "1\n")
    assert "Take them back first" in job.push()


def test_without_gh_or_its_sign_in_it_pushes_and_gives_the_link(hub, job, tmp_path, monkeypatch):
    with monkeypatch.context() as without:
        without.setenv("PATH", path_without({"gh"}, tmp_path))
        assert job.push(title="A & B") == ""
    assert "not installed" in job.pull.trouble
    assert f"/acme/shop/compare/trunk...{job.branch.name}?expand=1&title=A+%26+B" in job.pull.link
    with monkeypatch.context() as expired:
        expired.setenv("GH_TOKEN", "expired")
        assert job.follow() == "Pushed to origin"
    assert "not signed in" in job.pull.trouble
    hub.open(job.branch.name)
    assert job.follow() == "PR #1: open"


def test_another_forge_is_never_asked_through_gh_and_no_remote_offers_nothing(hub, job, checkout):
    checkout.git("remote", "set-url", "origin", "git@forge.localhost:acme/shop.git")
    link = "https://forge.localhost/acme/shop/-/merge_requests/new?x=1"
    hook = hub.main.path / "hooks/post-receive"
    hook.write_text(f"#!/bin/sh\necho '  {link}'\n", encoding="utf-8")
    hook.chmod(0o755)
    assert job.push() == ""
    job.follow()
    assert job.pull.link == link
    assert hub.requests == []
    checkout.git("remote", "remove", "origin")
    assert job.form() is None


def test_a_closed_one_leaves_the_task_open_and_is_followed_by_another_only_knowingly(hub, job, checkout):
    before, seen = everything_in(checkout)["files"], job.form()
    assert "No commits between" in job.push(seen, title="Refused")
    job.push(seen)
    hub.pulls[0]["state"] = "CLOSED"
    assert "closed meanwhile" in job.push(seen)
    assert job.follow() == "PR #1: closed unmerged"
    assert job.branch.state == "open"
    seen = job.form()
    for _press in range(2):
        assert job.push(seen) == ""
    assert [each["state"] for each in hub.pulls] == ["CLOSED", "OPEN"]
    assert everything_in(checkout)["files"] == before
    with pytest.raises(ValidationError, match="changed meanwhile"):
        pushing.choose_remotes(job.branch, "other", "other")
