"""A stand-in of GitHub for the real gh and git: its API on loopback, and bare repositories behind a pretended ssh.

gh speaks plain HTTP to the host github.localhost, and is given the stand-in as its proxy for everything.
"""

import os
import re
import shutil
import uuid

import pytest

from tests.support.wire_server import HANG_UP, Response, WireServer

HOST = "github.localhost"
TOKEN = "made-up-for-tests"


class GitHub:
    """`pulls` has each pull request as GraphQL gives it."""

    def __init__(self, folder, checkout):
        if not shutil.which("gh"):
            pytest.skip("gh is not installed.")
        if os.name == "nt":
            pytest.skip("It uses shell scripts.")
        self.folder, self.checkout = folder, checkout
        self.pulls, self.requests, self.checks, self.logs = [], [], {}, {}
        self.is_down = self.loses_an_answer = False
        self.server = WireServer(self._respond)
        folder.mkdir()
        (folder / "ssh").write_text(f'cd "{folder}" && eval "git ${{2#git-}}"\n', encoding="utf-8")
        self.main = self.add_repository("acme/shop", "origin")

    @property
    def variables(self):
        proxies = dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"], self.server.origin)
        tokens = dict.fromkeys(["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"], TOKEN)
        gh = {"GH_HOST": HOST, "GH_CONFIG_DIR": str(self.folder / "gh"), "GH_TELEMETRY": "0"}
        ssh = {"GIT_SSH_COMMAND": f'sh "{self.folder / "ssh"}"', "GIT_SSH_VARIANT": "simple"}
        return proxies | tokens | gh | ssh | dict.fromkeys(["NO_PROXY", "no_proxy"], "127.0.0.1")

    @property
    def writes(self):
        return [each for each in self.requests if each.method != "GET" and each.path != "/graphql"]

    def add_repository(self, path, remote):
        """It begins with what the checkout has."""
        self.checkout.git("clone", "-q", "--bare", "--single-branch", ".", str(self.folder / f"{path}.git"))
        self.checkout.git("remote", "add", remote, f"git@{HOST}:{path}.git")
        self.checkout.git("update-ref", f"refs/remotes/{remote}/trunk", "trunk")
        return self._repository(path)

    def commit_to(self, branch, name, content):
        """Someone else pushes."""
        other = self._clone(branch)
        other.write(name, content)
        other.commit()
        other.git("push", "-q", "origin", "HEAD")
        return other.tip()

    def merge(self, way="squash"):
        """The newest pull request. Its branch is then deleted, as most repositories have it."""
        pull = self._refreshed(self.pulls[-1])
        head, ref = pull["headRefOid"], f"refs/pull/{pull['number']}/head"
        self.main.git("fetch", "-q", str(self._repository(pull["from"]).path), f"{pull['branch']}:{ref}")
        other = self._clone(pull["baseRefName"])
        other.git("fetch", "-q", "origin", ref)
        if way == "rebase":
            other.git("cherry-pick", f"..{head}")
        elif way == "squash":
            other.git("merge", "-q", "--squash", head)
            other.git("commit", "-qm", pull["title"])
        else:
            other.git("merge", "-q", "--no-ff", "-m", "Merge pull request", head)
        other.git("push", "-q", "origin", "HEAD")
        pull.update(state="MERGED", mergeCommit={"oid": other.tip()})
        self._repository(pull["from"]).git("branch", "-D", pull["branch"])

    def report(self, name, conclusion, log=None):
        """A job of Actions, on the newest pull request's commit. One that runs has no conclusion."""
        number = len(self.logs) + 1
        self.logs[number] = log
        self.checks.setdefault(self._refreshed(self.pulls[-1])["headRefOid"], []).append(run(number, name, conclusion))

    def comment(self, body, path="prices.py", line=3):
        comment = {"id": uuid.uuid4().hex, "url": "https://example.org/c", "body": body, "state": "SUBMITTED"}
        comment |= {"isMinimized": False, "author": {"login": "grace"}}
        thread = {"isResolved": False, "path": path, "line": line, "comments": {"nodes": [comment]}}
        self.pulls[-1]["reviewThreads"]["nodes"].append(thread)
        return comment

    def open(self, head, title="By hand", body="", base="trunk"):
        owner, _colon, branch = head.rpartition(":")
        owner = owner or "acme"
        pull = node(len(self.pulls) + 1) | {"title": title, "body": body, "baseRefName": base}
        pull |= {"isCrossRepository": owner != "acme", "headRepositoryOwner": {"login": owner}}
        self.pulls.append(pull | {"from": f"{owner}/shop", "branch": branch, "head": head})
        return self.pulls[-1]

    def _repository(self, path):
        return self.checkout.at(self.folder / f"{path}.git")

    def _clone(self, branch):
        folder = self.folder / uuid.uuid4().hex
        self.main.git("clone", "-q", "-b", branch, ".", str(folder))
        return self.checkout.at(folder)

    def _refreshed(self, pull):
        if pull["state"] == "OPEN":
            head = self._repository(pull["from"]).tip(pull["branch"])
            pull |= {"headRefOid": head, "commits": commits(head, self.checks.get(head, []))}
        return pull

    def _respond(self, request):
        self.requests.append(request)
        if self.is_down:
            return Response({"message": "Server Error"}, 502)
        if found := re.fullmatch(r"/stored/(\d+)", request.path):
            return Response(self.logs[int(found[1])].encode(), headers={"Content-Type": "text/plain"})
        if request.headers.get("Authorization") != f"token {TOKEN}":
            return Response({"message": "Bad credentials"}, 401)
        if request.path == "/graphql":
            return Response({"data": {"repository": self._answer(request.body["variables"])}})
        if (request.method, request.path) == ("POST", "/repos/acme/shop/pulls"):
            return self._create(request.body)
        if request.method == "PATCH" and (found := re.fullmatch(r"/repos/acme/shop/pulls/(\d+)", request.path)):
            self.pulls[int(found[1]) - 1].update(request.body)
            return Response({"number": int(found[1])})
        found = re.fullmatch(r"/repos/acme/shop/actions/jobs/(\d+)/logs", request.path)
        if found and self.logs[int(found[1])]:
            return Response(status=302, headers={"Location": f"http://logs.{HOST}/stored/{found[1]}"})
        return Response({"message": "Not Found"}, 404)

    def _answer(self, variables):
        if "number" in variables:
            return {"pullRequest": self._refreshed(self.pulls[variables["number"] - 1])}
        return {"pullRequests": {"nodes": [each for each in self.pulls if each["branch"] == variables["branch"]]}}

    def _create(self, values):
        if any((each["head"], each["state"]) == (values["head"], "OPEN") for each in self.pulls):
            return refusal(f"A pull request already exists for {values['head']}.")
        if values["title"] == "Refused":
            return refusal("No commits between the branches")
        pull = self.open(values["head"], values["title"], values["body"], values["base"])
        if self.loses_an_answer:
            self.is_down = True
            return HANG_UP
        return Response({"number": pull["number"], "html_url": pull["url"]}, 201)


def refusal(reason):
    error = {"resource": "PullRequest", "code": "custom", "message": reason}
    return Response({"message": "Validation Failed", "errors": [error]}, 422)


def node(number):
    """An open pull request on which nothing has happened."""
    lists = ("latestOpinionatedReviews", "reviews", "comments", "reviewThreads", "commits")
    return {name: {"nodes": []} for name in lists} | {
        "number": number,
        "url": f"https://{HOST}/acme/shop/pull/{number}",
        "state": "OPEN",
        "isDraft": False,
        "title": "Prune",
        "body": "",
        "baseRefName": "trunk",
        "headRefOid": "a" * 40,
        "mergeable": "MERGEABLE",
        "mergeCommit": None,
    }


def run(number, name, conclusion):
    return {
        "__typename": "CheckRun",
        "id": f"CR_{number}",
        "databaseId": number,
        "name": name,
        "conclusion": conclusion,
        "title": None,
        "detailsUrl": f"https://{HOST}/acme/shop/actions/runs/1/job/{number}",
        "checkSuite": {"workflowRun": {"event": "pull_request", "workflow": {"name": "CI"}}},
    }


def commits(head, checks, *, unlisted=0, state="PENDING"):
    rollup = {"state": state, "contexts": {"totalCount": len(checks) + unlisted, "nodes": checks}}
    return {"nodes": [{"commit": {"oid": head, "statusCheckRollup": rollup if checks else None}}]}
