"""The diffs on a task's page. Each is between two trees of the user's repository, so it never changes."""

import contextlib
import math
import re
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.http import QueryDict

from plans.branches import wording
from plans.branches.shown import Shown
from plans.models import Branch
from rabisite.machine import diffs, history
from rabisite.machine.review import Review
from rabisite.pages import diff_lines
from rabisite.pages.diff_lines import FILES_LIMIT, DrawnFile
from rabisite.sessions.changes.reading import ChangeSet

_PAIR = re.compile(r"([0-9a-f]{40,64}):([0-9a-f]{40,64})")
_COMMITS_NAMED = 10


@dataclass(frozen=True)
class TreeDiff:
    between: str  # names both trees, for the request that unfolds a file
    found: ChangeSet
    files: list[DrawnFile]  # those of one page
    page: int
    pages: int

    @property
    def deleted(self) -> int:
        return sum(each.status == "deleted" for each in self.found.files)


@dataclass(frozen=True)
class Since:
    """What has changed since the owner last saw this merge."""

    before: Shown
    new_commits: list[str]  # of the target
    diff: TreeDiff | None


def between(branch: Branch, old: str, new: str, page: int = 1) -> TreeDiff | None:
    """None if git no longer has them."""
    git = branch.place.repository
    if not (old and new and git.tree_id(old) and git.tree_id(new)):
        return None
    files = diffs.between(git, old, new)
    pages = max(1, math.ceil(len(files) / FILES_LIMIT))
    page = min(page, pages)
    drawn = diff_lines.draw_first(files[(page - 1) * FILES_LIMIT :])
    return TreeDiff(f"{old}:{new}", ChangeSet(files), drawn, page, pages)


def since(branch: Branch, before: Shown, now: Review) -> Since:
    git, new_commits = branch.place.repository, []
    if before.target == now.target and git.commit_id(before.onto):
        new_commits = history.subjects(git, now.onto, f"^{before.onto}", f"--max-count={_COMMITS_NAMED}")
    return Since(before, new_commits, between(branch, before.tree, now.tree))


def one_file(branch: Branch, query: QueryDict) -> DrawnFile | None:
    if pair := _PAIR.fullmatch(query.get("between", "")):
        with contextlib.suppress(ValidationError), wording.as_a_refusal():
            for file in diffs.between(branch.place.repository, pair[1], pair[2]):
                if file.key == query["file"]:
                    return diff_lines.draw(file)
    return None
