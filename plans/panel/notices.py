"""What the panel tells the user about something they just did."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

from plans.feedback.differences import Difference
from rabisite.manager import Outcome, Problem

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True)
class Notice:
    kind: str  # done, invalid, conflict, refused or uncertain
    text: "StrOrPromise" = ""
    problem: Problem | None = None
    differences: Sequence[Difference] = ()

    @property
    def message(self) -> str:
        return " ".join(str(each) for each in (self.text, self.problem) if each)

    @property
    def status(self) -> int:
        return {"invalid": 422, "conflict": 409, "refused": 409}.get(self.kind, 200)


DONE = Notice("done")


def of_outcome(outcome: Outcome) -> Notice:
    if outcome.state == "done":
        return DONE
    if outcome.state == "refused":
        return refused(outcome.problem)
    text = _("It is not known whether this was saved. It will not be sent again by itself.")
    return Notice("uncertain", text, outcome.problem)


def refused(problem: Problem | None) -> Notice:
    return Notice("refused", _("Nothing was sent."), problem)
