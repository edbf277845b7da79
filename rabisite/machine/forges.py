"""Which repository on the web a remote's URL stands for. Nothing here reaches the network."""

import contextlib
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlencode, urlsplit

from rabisite.machine import processes

GITHUB = "github.com"

_AS_FOR_SCP = re.compile(r"(?:[^/]*@)?([^/\\:@]{2,}):(?!//)(.+)")  # One letter is a drive of Windows.
_HOST = re.compile(r"[a-z0-9][a-z0-9._-]*")
_PATH = re.compile(r"[\w~][\w.~-]*(/\.?[\w~-][\w.~-]*)+")
_SIGN_IN = re.compile(r"(?<=://)[^/\s]*@")
_TOKEN = re.compile(r"\b(gh[pousr]_|github_pat_|glpat-)[\w-]{16,}")
_OFFERED_LINK = re.compile(r"^remote:\s+(https?://\S*(?:pull|merge_request|compare)\S*)\s*$", re.MULTILINE)
_SSH_SECONDS = 5
_LINK_LIMIT = 6000  # GitHub refuses an address that is much longer.
_SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Address:
    host: str
    path: str  # On GitHub it is the owner and the name.

    @property
    def owner(self) -> str:
        return self.path.partition("/")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def __str__(self) -> str:
        return f"{self.host}/{self.path}"


def address_of(url: str) -> Address | None:
    """None for a folder."""
    if found := _AS_FOR_SCP.fullmatch(url):
        scheme, host, path = "ssh", found[1].lower(), found[2]
    else:
        try:
            parts = urlsplit(url)
        except ValueError:
            return None
        scheme, host, path = parts.scheme, parts.hostname or "", parts.path
    path = path.strip("/").removesuffix(".git")
    if scheme == "file" or not (_HOST.fullmatch(host) and _PATH.fullmatch(path)):
        return None
    if "ssh" in scheme and host != GITHUB:
        host = _behind_alias(host)
    if host in (f"ssh.{GITHUB}", f"www.{GITHUB}"):
        host = GITHUB
    return Address(host, path)


def without_secrets(text: str, *urls: str) -> str:
    """A hook is given the remote's URL, and may print any part of it."""
    text = _TOKEN.sub("***", _SIGN_IN.sub("", text))
    for sign_in in _SIGN_IN.findall(" ".join(urls)):
        secret = sign_in.removesuffix("@").split(":", 1)[-1]
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "***").replace(unquote(secret), "***")
    return text


def form_on_github(base: Address, target: str, head: str, title: str, body: str) -> str:
    """The page that opens a pull request, with as much of the text as fits."""
    page = f"https://{base}/compare/{quote(target)}...{quote(head, safe='/:')}"
    link = f"{page}?{urlencode({'expand': 1, 'title': title, 'body': body})}"
    if len(link) > _LINK_LIMIT:
        return f"{page}?{urlencode({'expand': 1, 'title': title})}"
    return link


def link_in(output: str) -> str:
    """GitLab, Gitea, Bitbucket and others answer a push with the page that opens a pull request."""
    found = _OFFERED_LINK.search(output)
    return found[1] if found else ""


def _behind_alias(host: str) -> str:
    """People with two accounts name GitHub in their own way in ssh's settings. `-G` only prints those."""
    program = shutil.which("ssh")
    if not program:
        return host
    quiet = subprocess.DEVNULL
    output = b""
    with processes.start([program, "-G", host], os.environ, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet) as ssh:
        with contextlib.suppress(subprocess.TimeoutExpired):
            output = ssh.communicate(timeout=_SSH_SECONDS)[0]
        if ssh.returncode is None:
            processes.kill(ssh.pid)
    found = re.search(r"^hostname ([a-z0-9][a-z0-9._-]*)\s*$", output.decode(errors="replace"), re.MULTILINE)
    # A whole name may lead to a machine that serves only ssh.
    if found and ("." not in host or found[1].endswith(GITHUB)):
        return found[1]
    return host
