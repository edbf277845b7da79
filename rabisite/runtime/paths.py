"""How workspace paths are compared and shown. Pure, and the same on every system."""

import re
from functools import lru_cache

_DRIVE = re.compile(r"[A-Za-z]:/")


@lru_cache(maxsize=1024)
def workspace_identity(path: str) -> str:
    """The normal form of an absolute path, or an empty text, which matches nothing. Never apply it twice."""
    path = path.strip().replace("\\", "/")
    path = "//" + path[8:] if path[:8].upper() == "//?/UNC/" else path.removeprefix("//?/")
    if _DRIVE.match(path):
        return "/".join([path[:2], *_segments(path[2:])]).lower()
    if path.startswith("//"):
        return ("//" + "/".join(_segments(path))).lower()
    return "/" + "/".join(_segments(path)) if path.startswith("/") else ""


def workspace_name(path: str) -> str:
    """Its last folder."""
    return next(filter(None, reversed(re.split(r"[\\/]", path.strip()))), path)


def inside(workspace: str, path: str) -> str:
    """`path`, absolute or from `workspace`, as a relative one with slashes. Empty unless it is a file within."""
    root, given = workspace_identity(workspace), path.strip().replace("\\", "/")
    if not root or re.search(r"[\x00-\x1f]|^~|^[A-Za-z]:(?!/)", given):
        return ""
    whole = given if workspace_identity(given) else f"{workspace.strip()}/{given}".replace("\\", "/")
    normal, prefix = workspace_identity(whole), root.removesuffix("/") + "/"
    depth = normal.count("/") - prefix.count("/") + 1
    # The normal form of a Windows path has lost its letter case.
    return "/".join(_segments(whole)[-depth:]) if normal.startswith(prefix) and normal != prefix else ""


def _segments(path: str) -> list[str]:
    kept: list[str] = []
    for segment in path.split("/"):
        if segment == "..":
            del kept[-1:]
        elif segment not in ("", "."):
            kept.append(segment)
    return kept
