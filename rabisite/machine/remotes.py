"""The user's remotes: which to push to, pushing one commit, and fetching what was merged there."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

from rabisite.machine import forges
from rabisite.machine.forges import Address
from rabisite.machine.git import Git, GitError, complaint
from rabisite.machine.work import Workplace

_ASKING_SECONDS, _FETCHING_SECONDS = 60, 300
# Nobody is there to answer a dialog. Credential helpers and ssh's agent still work.
_NO_DIALOGS = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
# Whatever the user has set for their own pushes and fetches, only the named branch travels.
_PLAIN_PUSH = ("--no-follow-tags", "--recurse-submodules=no")
_PLAIN_FETCH = ("-q", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")


@dataclass(frozen=True)
class Remote:
    name: str
    url: str = field(repr=False)  # It may hold a password.

    @cached_property
    def address(self) -> Address | None:
        return forges.address_of(self.url)

    @property
    def place(self) -> str:
        """For people to read."""
        return str(self.address or forges.without_secrets(self.url))


@dataclass(frozen=True)
class Route:
    """Where a branch is pushed, and where its pull request is opened. With a fork these differ."""

    push: Remote
    base: Remote
    names: list[str]  # of all remotes

    @property
    def is_fork(self) -> bool:
        return self.push.place.casefold() != self.base.place.casefold()


def route_for(git: Git, target: str, push: str = "", base: str = "") -> Route | None:
    """None without a remote. `push` and `base` are the owner's choices. The rest is as git and gh would have it."""
    names = git.text("remote").split()
    if not names:
        return None

    def setting(name: str) -> str:
        return git.text("config", "--default=", name)

    def first(*wanted: str) -> str:
        return next(each for each in (*wanted, *names) if each in names)

    followed = setting(f"branch.{target}.remote")
    push = first(push, setting(f"branch.{target}.pushRemote"), setting("remote.pushDefault"), "origin", followed)
    if base not in names:
        set_in_gh = [each for each in names if setting(f"remote.{each}.gh-resolved") == "base"]
        base = first(*set_in_gh, "upstream", followed, push)
    push_url = git.text("remote", "get-url", "--push", "--", push)
    return Route(Remote(push, push_url), Remote(base, git.text("remote", "get-url", "--", base)), names)


def tip_at(git: Git, remote: Remote, branch: str) -> str:
    """Asks the remote. Empty if it has no such branch."""
    ref, asked = f"refs/heads/{branch}", remote.name
    if (
        git.text("remote", "get-url", "--", remote.name) != remote.url
    ):  # It pushes to another place than it fetches from.
        asked = remote.url
    done = _unattended(git, _ASKING_SECONDS).attempt("ls-remote", "--", asked, ref)
    if done.returncode:
        raise GitError(forges.without_secrets(complaint(done), remote.url))
    tips = [line.split() for line in done.stdout.decode(errors="replace").splitlines()]
    return next((each[0] for each in tips if each[1:] == [ref]), "")


def push(place: Workplace, remote: Remote, commit: str, *, replacing: str = "") -> tuple[bool, str]:
    """Whether it succeeded, and what git and the hook printed. It overwrites no other tip than `replacing`."""
    users = place.repository
    hooks = users.with_hooks().path_of("hooks").absolute()
    # The hook is the checkout's. It runs in the worktree, where the files are those that it is to judge.
    git = place.git if place.worktree.exists() else users
    git = _unattended(git, git.seconds).with_hooks().with_settings(f"core.hooksPath={hooks}")
    ref = f"refs/heads/{place.branch}"
    options = list(_PLAIN_PUSH)
    if replacing:
        options.append(f"--force-with-lease={ref}:{replacing}")
    has_worked, output = git.record("push", *options, "--", remote.name, f"{commit}:{ref}")
    return has_worked, forges.without_secrets(output, remote.url)


def fetch(git: Git, remote: Remote, branch: str, others: Collection[str] = ()) -> None:
    """Only the branch that tracks the remote's moves. The commits of `others` come along, under no name."""
    refspecs = [f"+refs/heads/{branch}:{tracking_ref(remote, branch)}", *others]
    has_worked, output = _unattended(git, _FETCHING_SECONDS).record(
        "fetch", *_PLAIN_FETCH, "--refmap=", "--", remote.name, *refspecs
    )
    if not has_worked:
        raise GitError(forges.without_secrets(output, remote.url).strip())


def tracking_ref(remote: Remote, branch: str) -> str:
    return f"refs/remotes/{remote.name}/{branch}"


def _unattended(git: Git, seconds: float) -> Git:
    return replace(git, seconds=seconds).with_variables(**_NO_DIALOGS)
