"""What a request asks of the panel."""

from dataclasses import dataclass

from django.http import HttpRequest

from rabisite.manager import wire
from rabisite.runtime import cleaning, rendering


@dataclass(frozen=True)
class PanelQuery:
    """What a request asks to see."""

    session_id: str = ""
    named: tuple[str, str] | None = None  # (persona, plan)
    # The plan that the page already shows. It stays while it is current, or while `held` by a draft.
    shown: tuple[str, str] | None = None
    held: bool = False
    history: bool = False
    everything: bool = False
    comments: int = 0  # how many of the thread to draw, if more than at first
    open_steps: tuple[str, ...] = ()

    @classmethod
    def of(cls, request: HttpRequest) -> "PanelQuery":
        def given(name: str) -> str:
            return cleaning.identifier(request.GET.get(name) or request.POST.get(name, ""))

        def pair(role: str, plan: str) -> tuple[str, str] | None:
            return (given(role), given(plan)) if given(plan) else None

        return cls(
            session_id=given("sessionId"),
            named=pair("roleId", "planId"),
            shown=pair("shownRole", "shownPlan"),
            held=bool(given("held")),
            history=bool(given("history")),
            everything=bool(given("all")),
            comments=rendering.number(given("comments"), 0),
            open_steps=tuple(sorted({*request.GET.getlist("step"), *request.POST.getlist("step")})),
        )

    @property
    def parameters(self) -> dict[str, str]:
        """The part that says which page this is."""
        role_id, plan_id = self.named or ("", "")
        return {
            "sessionId": self.session_id,
            "roleId": role_id,
            "planId": plan_id,
            "all": "1" if self.everything else "",
            "comments": str(self.comments or ""),
        }

    @property
    def is_too_long(self) -> bool:
        return max(map(len, (self.session_id, *(self.named or ())))) > wire.ID_LIMIT
