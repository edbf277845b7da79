"""What an address asks of the list."""

from dataclasses import dataclass
from typing import Any

from django.http import QueryDict

from rabisite.runtime import cleaning, paths, rendering

FOLD_SIZE = 20

_FOLD_LIMIT = 500


@dataclass(frozen=True)
class ListQuery:
    repository: str = ""
    page: int = 1
    ended: int = 0  # how many rows are unfolded
    archived: int = 0  # the same, under Done
    snoozed: bool = False  # whether these two are unfolded
    discarded: bool = False
    needs: str = ""

    @classmethod
    def of(cls, query: QueryDict) -> "ListQuery":
        ended, archived = (min(_FOLD_LIMIT, rendering.number(query.get(name, ""), 0)) for name in ("ended", "archived"))
        repository = cleaning.path(cleaning.identifier(query.get("repository", "")))[:1000]
        return cls(
            repository=repository,
            page=rendering.number(query.get("page", "")),
            ended=ended,
            archived=archived,
            snoozed=bool(query.get("snoozed")),
            discarded=bool(query.get("discarded")),
            needs=query.get("needs", "")[:3],
        )

    @property
    def repository_key(self) -> str:
        return paths.workspace_identity(self.repository) or self.repository

    def parameters(self, **changes: Any) -> dict[str, Any]:
        found = vars(self) | changes
        return found | {"page": found["page"] if found["page"] != 1 else 0}
