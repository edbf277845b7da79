"""Submodules. A worktree has its own copy of each, so a commit that is made there exists nowhere else."""

from collections.abc import Sequence
from pathlib import Path

from rabisite.machine import folders, trees
from rabisite.machine.git import Git, GitError, split

# Only the second version of git's protocol lets a commit be fetched by its id.
_LOCAL = ("protocol.file.allow=always", "protocol.version=2")
_FETCH = ("fetch", "-q", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
_OWN_MOVE = "rabisite: fill"


def declared(git: Git) -> set[str]:
    """The paths that .gitmodules names."""
    if not (git.folder / ".gitmodules").is_file():
        return set()
    found = git.attempt("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    return {each.partition("\n")[2] for each in split(found.stdout)}


def is_filled(folder: Path) -> bool:
    return folders.is_real(folder) and (folder / ".git").exists()


def pointers(git: Git) -> dict[str, str]:
    """The commit that the index has for each submodule."""
    listed = trees.index_entries(git)
    return {path: entry.object_id for path, stage, entry in listed if entry.is_submodule and not stage}


def is_as_filled(folder: Path) -> bool:
    """Whether nobody has moved it to another commit."""
    return (
        is_filled(folder) and Git(folder).attempt("reflog", "-1", "--format=%gs").stdout.strip() == _OWN_MOVE.encode()
    )


def fill(git: Git, sources: Sequence[Path]) -> None:
    """Fill each submodule that one of these checkouts has filled, from there.

    That needs no network and no password, and brings the commits that were never pushed.
    """
    for path, commit in pointers(git).items():
        folder = git.folder / path
        own_sources = [each / path for each in sources if is_filled(each / path)]
        if own_sources and folders.is_real(folder) and not any(folder.iterdir()):
            try:
                _clone(own_sources[0], folder)
                _check_out(folder, commit, own_sources)
            except GitError:
                # On any other commit it would look like the task's change. Empty, it changes nothing.
                folders.delete(folder)
                folder.mkdir()


def follow(git: Git, before: dict[str, str], sources: Sequence[Path]) -> None:
    """After a merge. A submodule that stayed on its old commit would look like a change back to that."""
    for path, commit in pointers(git).items():
        folder = git.folder / path
        if commit != before.get(path) and is_filled(folder) and Git(folder).commit_id() == before.get(path):
            _check_out(folder, commit, [each / path for each in sources if is_filled(each / path)])
    fill(git, sources)


def is_safe(commit: str, own: Path, users: Path) -> bool:
    """Whether the commit of the submodule `own` is pushed, or is held by the user's copy."""
    if not Git(own).run("rev-list", "-1", commit, "--not", "--remotes"):
        return True
    if not is_filled(users):
        return False
    beyond = Git(users).attempt("rev-list", "-1", commit, "--not", "--all")
    return beyond.returncode == 0 and not beyond.stdout


def copy_commit(commit: str, own: Path, users: Path, branch: str) -> None:
    """It gets a branch there, from which the user can push it."""
    Git(users).with_settings(*_LOCAL).run(*_FETCH, str(own), f"{commit}:refs/heads/{branch}-{commit[:7]}")


def _clone(source: Path, folder: Path) -> None:
    git = Git(folder).with_settings(*_LOCAL)
    git.run("clone", "-q", "--no-checkout", "--origin=origin", "--", str(source), ".")
    # Its origin is to be the user's origin, not the user's copy.
    git.run("remote", "remove", "origin")
    if address := Git(source).text("config", "--default=", "remote.origin.url"):
        git.run("remote", "add", "--", "origin", address)
        git.run(*_FETCH, str(source), "+refs/remotes/origin/*:refs/remotes/origin/*")


def _check_out(folder: Path, commit: str, sources: Sequence[Path]) -> None:
    git = Git(folder).with_settings(*_LOCAL)
    for source in sources:
        if not git.commit_id(commit):
            git.attempt(*_FETCH, str(source), commit)
    git.with_variables(GIT_REFLOG_ACTION=_OWN_MOVE).run("checkout", "-q", "--no-overwrite-ignore", "--detach", commit)
    fill(Git(folder), sources)
