"""What GitHub is asked about a pull request, and its answer as typed values. Strangers have written its texts."""

from collections.abc import Iterator, Mapping
from enum import StrEnum, auto
from typing import Any

import msgspec

QUERY = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      number url state isDraft title body baseRefName headRefOid mergeable
      mergeCommit { oid }
      latestOpinionatedReviews(last: 50) { nodes { state } }
      reviews(last: 30) { nodes { id url body state author { login } } }
      comments(last: 30) { nodes { id url body isMinimized author { login } } }
      reviewThreads(last: 50) {
        nodes { isResolved path line comments(last: 10) { nodes { id url body state isMinimized author { login } } } }
      }
      commits(last: 1) {
        nodes { commit { oid statusCheckRollup { state contexts(first: 100) {
          totalCount
          nodes {
            __typename
            ... on StatusContext { id context state description targetUrl }
            ... on CheckRun {
              id databaseId name conclusion title detailsUrl
              checkSuite { workflowRun { event workflow { name } } }
            }
          }
        } } } }
      }
    }
  }
}"""

_COMMENT_LIMIT = 6000  # With the words around it, one fits into a message.
_LINE_LIMIT = 300

Node = Mapping[str, Any]


class Outcome(StrEnum):
    NONE = auto()  # It was skipped, or there is no check.
    RUNNING = auto()
    PASSED = auto()
    FAILED = auto()


# Any other word is a way to fail, such as CANCELLED or TIMED_OUT.
_OUTCOMES = {
    None: Outcome.RUNNING,
    "PENDING": Outcome.RUNNING,
    "EXPECTED": Outcome.RUNNING,
    "SUCCESS": Outcome.PASSED,
    "NEUTRAL": Outcome.NONE,
    "SKIPPED": Outcome.NONE,
}


class Check(msgspec.Struct, frozen=True):
    id: str
    name: str
    outcome: Outcome
    summary: str = ""
    url: str = ""
    job: int | None = None  # Only those of GitHub Actions have a log that gh can get.


class Comment(msgspec.Struct, frozen=True):
    id: str
    author: str
    text: str
    url: str = ""
    place: str = ""  # a file, and its line


class Standing(msgspec.Struct, frozen=True):
    """The part that a list needs."""

    state: str = ""  # open, closed or merged
    url: str = ""
    target: str = ""
    head: str = ""  # The checks belong to this commit.
    merge_commit: str = ""
    is_draft: bool = False
    has_conflicts: bool = False
    wants_changes: bool = False
    is_approved: bool = False
    outcome: Outcome = Outcome.NONE  # of all checks
    failed: tuple[Check, ...] = ()


class Talk(msgspec.Struct, frozen=True):
    title: str = ""
    body: str = ""
    comments: tuple[Comment, ...] = ()


class Report(msgspec.Struct, frozen=True):
    number: int
    standing: Standing
    talk: Talk


def of(pull: Node) -> Report:
    verdicts = {each["state"] for each in _nodes(pull["latestOpinionatedReviews"])}
    outcome, checks = _checks_of(pull)
    standing = Standing(
        state=pull["state"].lower(),
        url=link(pull["url"]),
        target=pull["baseRefName"],
        head=pull["headRefOid"],
        merge_commit=pull["mergeCommit"]["oid"] if pull["mergeCommit"] else "",
        is_draft=pull["isDraft"],
        has_conflicts=pull["mergeable"] == "CONFLICTING",
        wants_changes="CHANGES_REQUESTED" in verdicts,
        is_approved="APPROVED" in verdicts,
        outcome=outcome,
        failed=tuple(each for each in checks if each.outcome == Outcome.FAILED),
    )
    talk = Talk(_line(pull["title"]), pull["body"].replace("\0", ""), tuple(_comments_of(pull)))
    return Report(pull["number"], standing, talk)


def _checks_of(pull: Node) -> tuple[Outcome, list[Check]]:
    commits = [each["commit"] for each in _nodes(pull["commits"])]
    rollup = next((each["statusCheckRollup"] for each in commits if each["oid"] == pull["headRefOid"]), None)
    if rollup is None:
        return Outcome.NONE, []
    listed = _nodes(rollup["contexts"])
    checks = [_status(each) for each in listed if each["__typename"] == "StatusContext"]
    runs = sorted((each for each in listed if each["__typename"] == "CheckRun"), key=lambda run: run["databaseId"])
    checks += {_identity_of(each): _run(each) for each in runs}.values()  # A later run replaces an earlier one.
    outcomes = {each.outcome for each in checks}
    if rollup["contexts"]["totalCount"] > len(listed):  # Only GitHub's sum knows of the rest.
        outcomes.add(_outcome(rollup["state"]))
    worst_first = (Outcome.FAILED, Outcome.RUNNING, Outcome.PASSED)
    return next((each for each in worst_first if each in outcomes), Outcome.NONE), checks


def _identity_of(run: Node) -> tuple[str, ...]:
    workflow_run = run["checkSuite"]["workflowRun"]
    if workflow_run is None:
        return (run["name"],)
    return run["name"], workflow_run["workflow"]["name"], workflow_run["event"]


def _run(run: Node) -> Check:
    job = run["databaseId"] if run["checkSuite"]["workflowRun"] else None
    outcome = _outcome(run["conclusion"])
    return Check(run["id"], _line(run["name"]), outcome, _line(run["title"]), link(run["detailsUrl"]), job)


def _status(status: Node) -> Check:
    name, outcome = _line(status["context"]), _outcome(status["state"])
    return Check(status["id"], name, outcome, _line(status["description"]), link(status["targetUrl"]))


def _outcome(word: str | None) -> Outcome:
    return _OUTCOMES.get(word, Outcome.FAILED)


def _comments_of(pull: Node) -> Iterator[Comment]:
    placed = [(each, "") for each in _nodes(pull["reviews"])]
    for thread in _nodes(pull["reviewThreads"]):
        place = thread["path"]
        if thread["line"]:
            place += f":{thread['line']}"
        if not thread["isResolved"]:
            placed += [(each, place) for each in _nodes(thread["comments"])]
    placed += [(each, "") for each in _nodes(pull["comments"])]
    for comment, place in placed:
        text = comment["body"].replace("\0", "").strip()
        if len(text) > _COMMENT_LIMIT:
            text = text[:_COMMENT_LIMIT] + "…"
        is_hidden = comment.get("isMinimized") or comment.get("state") in ("PENDING", "DISMISSED")
        if text and not is_hidden:
            author = comment["author"] or {"login": "ghost"}  # as GitHub calls a deleted account
            yield Comment(comment["id"], _line(author["login"]), text, link(comment["url"]), _line(place))


def _nodes(connection: Node | None) -> list[Node]:
    return [each for each in connection["nodes"] if each] if connection else []


def _line(text: str | None) -> str:
    return " ".join((text or "").replace("\0", "").split())[:_LINE_LIMIT]


def link(url: str | None) -> str:
    """Whoever reports a check chooses its address."""
    return url if url and url.startswith(("https://", "http://")) else ""
