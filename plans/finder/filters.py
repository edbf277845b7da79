"""What a user asks of the finder. All of it lives in the address."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from rabisite.runtime import cleaning, rendering

QUERY_LIMIT = 200
CHOICE_LIMIT = 50

VIEWS = {"": _("All"), "current": _("Current"), "plans": _("Not archived"), "archived": _("Archived")}
SORTS = {
    "status": _("By status"),
    "updated": _("Latest first"),
    "importance": _("By importance"),
    "urgency": _("By urgency"),
}
LAYOUTS = {"list": _("List"), "board": _("Board")}


@dataclass(frozen=True)
class Filters:
    text: str = ""
    statuses: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    view: str = ""
    sort: str = "status"
    layout: str = "list"
    deep: bool = False
    page: int = 1
    # What could not be understood, and was left out.
    mistakes: tuple[str, ...] = ()

    @classmethod
    def of(cls, query: QueryDict, text_name: str = "q") -> "Filters":
        mistakes: list[object] = []

        def choice(name: str, choices: dict[str, Any]) -> str:
            word = cleaning.narrow(query.get(name, "")).lower()
            if word and word not in choices and (name, word) != ("view", "all"):
                values = {"name": name, "word": word[:40], "choices": ", ".join(filter(None, choices))}
                mistakes.append(_("There is no %(name)s “%(word)s”. The choices are: %(choices)s.") % values)
            return word if word in choices else next(iter(choices))

        def several(name: str) -> tuple[str, ...]:
            values = tuple(
                dict.fromkeys(
                    filter(None, (" ".join(cleaning.identifier(each).split()) for each in query.getlist(name)))
                )
            )
            if len(values) > CHOICE_LIMIT:
                mistakes.append(_("At most 50 statuses and 50 tags can be chosen."))
            return tuple(value[:300] for value in values[:CHOICE_LIMIT])

        text = query.get(text_name, "").replace("\0", "")
        if len(text) > QUERY_LIMIT:
            mistakes.append(_("A search can have at most 200 characters."))
        view, sort, layout = choice("view", VIEWS), choice("sort", SORTS), choice("layout", LAYOUTS)
        deep, page = bool(query.get("deep")), rendering.number(query.get("page", ""))
        return cls(text, several("status"), several("tag"), view, sort, layout, deep, page, tuple(map(str, mistakes)))

    @cached_property
    def words(self) -> list[str]:
        return list(dict.fromkeys(cleaning.words_of(cleaning.trimmed(self.text[:QUERY_LIMIT]))))

    @property
    def is_refused(self) -> bool:
        """Searching for a part of what was typed would give a wrong answer without saying so."""
        return len(self.text) > QUERY_LIMIT

    @property
    def narrows(self) -> bool:
        return bool(self.words or self.statuses or self.tags or self.view)

    @property
    def query(self) -> dict[str, Any]:
        """Without the defaults, and without the page."""
        return {
            "q": self.text[: QUERY_LIMIT + 1],
            "status": self.statuses,
            "tag": self.tags,
            "view": self.view,
            "sort": "" if self.sort == "status" else self.sort,
            "layout": "" if self.layout == "list" else self.layout,
            "deep": "1" if self.deep else "",
        }
