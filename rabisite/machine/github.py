"""The one place that runs gh, which holds the user's sign-in.

It uses `gh api`, which names the host and the repository itself, never asks, and is alike in old and new releases.
"""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from rabisite.machine import forges, processes, pull_reports
from rabisite.machine.forges import Address
from rabisite.machine.pull_reports import Report

_SECONDS = 60
_OUTPUT_LIMIT = 16_000_000
_COMPLAINT_LIMIT = 1000
_NEEDS_SIGN_IN = 4  # gh's exit status
_VARIABLES = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
# The site's own variables hold secrets. The others would have gh colour its answer, or log its requests.
_DROPPED = ("RABISITE_", "GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")
_LOG_TIME = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
_ESCAPES_FLAG = "--allow-escape-sequences"

_SEARCH = """
query($owner: String!, $name: String!, $branch: String!) {
  repository(owner: $owner, name: $name) {
    pullRequests(headRefName: $branch, last: 30, orderBy: {field: CREATED_AT, direction: ASC}) {
      nodes { number state isCrossRepository headRepositoryOwner { login } }
    }
  }
}"""


class GhError(Exception):
    """gh failed. The text is what it said. A write may have been carried out all the same."""


class NoGh(GhError):
    """gh is not installed."""


class SignedOut(GhError):
    """gh has no sign-in that the host takes."""


def is_installed() -> bool:
    return shutil.which("gh") is not None


def serves(address: Address) -> bool:
    """Whether that is on GitHub. No other host is asked, because gh might send it a token."""
    if address.path.count("/") != 1:
        return False
    if address.host in (forges.GITHUB, os.environ.get("GH_HOST", "").lower()) or address.host.endswith(".ghe.com"):
        return True
    try:
        return bool(_run("config", "get", "--host", address.host, "user").strip())
    except GhError:
        return False


def find(base: Address, fork: Address | None, branch: str, former: Collection[int]) -> int | None:
    """The number of the branch's pull request. One of `former` counts only if it is open again."""
    with _understood():
        listed = _ask(base, _SEARCH, branch=branch)["pullRequests"]["nodes"]
        ours = [each for each in listed if _comes_from(each, fork)]
        open_ones = [int(each["number"]) for each in ours if each["state"] == "OPEN"]
        new_ones = [int(each["number"]) for each in ours if each["number"] not in former]
    return max(open_ones or new_ones, default=None)


def read(base: Address, number: int) -> Report:
    with _understood():
        return pull_reports.of(_ask(base, pull_reports.QUERY, number=number)["pullRequest"])


def create(base: Address, fork: Address | None, branch: str, target: str, text: Mapping[str, str]) -> tuple[int, str]:
    """Returns its number and its page. GitHub refuses a second open one for the same branches."""
    values = {**text, "base": target, "head": head_of(fork, branch)}
    if fork and fork.owner.casefold() == base.owner.casefold():
        values["head_repo"] = fork.path
    with _understood():
        created = _call(base, "POST", f"repos/{base.path}/pulls", values)
        return int(created["number"]), pull_reports.link(created["html_url"])


def edit(base: Address, number: int, text: Mapping[str, str]) -> None:
    with _understood():
        _call(base, "PATCH", f"repos/{base.path}/pulls/{number}", text)


def head_of(fork: Address | None, branch: str) -> str:
    return f"{fork.owner}:{branch}" if fork else branch


def log_of(base: Address, job: int) -> str:
    """That of a job of GitHub Actions, up to its last error. What follows that is the runner tidying up."""
    arguments = ["api", "--hostname", base.host, f"repos/{base.path}/actions/jobs/{job}/logs"]
    if _ESCAPES_FLAG in _run("api", "--help"):  # A newer gh otherwise refuses a log with colours.
        arguments.append(_ESCAPES_FLAG)
    log = _LOG_TIME.sub("", _run(*arguments))
    before, mark, after = log.rpartition("##[error]")
    if not mark:
        return log
    return before + mark + after.partition("\n")[0]


def _comes_from(listed: Mapping[str, Any], fork: Address | None) -> bool:
    """Anyone can open one from a branch of the same name in their own fork."""
    if fork is None:
        return not listed["isCrossRepository"]
    owner = listed["headRepositoryOwner"] or {"login": ""}
    return bool(listed["isCrossRepository"] and owner["login"].casefold() == fork.owner.casefold())


def _ask(base: Address, query: str, **variables: object) -> Any:
    variables |= {"owner": base.owner, "name": base.name}
    return _call(base, "POST", "graphql", {"query": query, "variables": variables})["data"]["repository"]


def _call(base: Address, method: str, path: str, values: Mapping[str, object]) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "request.json")  # From its input, gh would send it without a length.
        file.write_bytes(msgspec.json.encode(values))
        return msgspec.json.decode(_run("api", "--hostname", base.host, "--method", method, "--input", str(file), path))


@contextlib.contextmanager
def _understood() -> Iterator[None]:
    """A proxy, or the sign-in page of a network, can answer in GitHub's place."""
    try:
        yield
    except (msgspec.DecodeError, LookupError, TypeError, ValueError, AttributeError):
        raise GhError("The answer was not GitHub's.") from None


def _run(*arguments: str) -> str:
    """The end of what it printed."""
    program = shutil.which("gh")
    if not program:
        raise NoGh
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_DROPPED)}
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors}
        try:
            process = processes.start([program, *arguments], inherited | _VARIABLES, **streams)
        except OSError as error:
            raise GhError(str(error)) from None
        with process:
            try:
                process.wait(_SECONDS)
            except subprocess.TimeoutExpired:
                processes.kill(process.pid)
                raise GhError(f"gh was stopped after {_SECONDS} s.") from None
        output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_LIMIT))
        errors.seek(0)
        printed = output.read().decode(errors="replace")
        if process.returncode:
            raise _failure(process.returncode, errors.read(_COMPLAINT_LIMIT).decode(errors="replace"), printed)
    return printed


def _failure(status: int, complaint: str, answer: str) -> GhError:
    """Of a refused write gh says only "Validation Failed". The reason is in GitHub's answer."""
    reasons = []
    with contextlib.suppress(GhError), _understood():
        for each in msgspec.json.decode(answer)["errors"]:
            reasons.append(each.get("message") or f"{each['field']}: {each['code']}")
    words = [complaint, *(each for each in reasons if each not in complaint)]
    text = forges.without_secrets(" ".join(" ".join(words).replace("\0", "").split()))[:_COMPLAINT_LIMIT]
    if status == _NEEDS_SIGN_IN or "HTTP 401" in complaint:
        return SignedOut(text)
    return GhError(text)
