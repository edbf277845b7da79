"""Reading an outline from the editor's form."""

import msgspec
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext as _

from plans.editing.outlines import Outline, OutlineStep
from rabisite.manager import wire
from rabisite.runtime import cleaning

STEP_LIMIT = 100  # Every Manager's.

_TITLE_LIMIT, _TEXT_LIMIT = 300, 8000


def read(posted: QueryDict) -> tuple[Outline, Outline]:
    """The outline that the editor was opened with, and the one that it holds now."""
    try:
        base = msgspec.json.decode(posted.get("began", ""), type=Outline)
        mine = {
            "title": _line(posted, "title", base.title),
            "goal": _text(posted, "goal", base.goal),
            "standing": posted.get("standing"),
            "steps": {key: _step(posted, key, base.steps.get(key, OutlineStep())) for key in _step_ids(posted)},
        }
        return base, msgspec.convert(mine, Outline)
    except ValueError:
        raise cleaning.incomplete_form() from None


def without_blank_steps(base: Outline, mine: Outline) -> Outline:
    """One that was added and left empty is no mistake."""
    steps = {key: each for key, each in mine.steps.items() if each.title or each.detail or key in base.steps}
    return msgspec.structs.replace(mine, steps=steps)


def check(base: Outline, mine: Outline) -> None:
    """Only what the user wrote. A Manager may have stricter limits, and then says so itself."""
    if len(mine.steps) > STEP_LIMIT:
        raise ValidationError(_("A plan can have at most 100 steps."))
    _check_texts(_("The plan"), (mine.title, mine.goal), (base.title, base.goal))
    for number, (key, step) in enumerate(mine.steps.items(), 1):
        before = base.steps.get(key)
        name = _("Step %(number)s") % {"number": number}
        _check_texts(name, step.texts, before.texts if before else None)
        if step.asks and step.state != "open" and not (before and before.asks):
            text = _("%(name)s is over, so the agent would never ask. Set it to “To do”, or untick “Ask me first”.")
            raise ValidationError(text % {"name": name})


def _check_texts(name: str, texts: tuple[str, str], before: tuple[str, str] | None) -> None:
    title, text = texts
    if texts == before:
        return
    if not title:
        raise ValidationError(_("%(name)s needs a title.") % {"name": name})
    if len(title) > _TITLE_LIMIT or len(text) > _TEXT_LIMIT:
        raise ValidationError(
            _("%(name)s is too long. A title can have 300 characters, and a text 8,000.") % {"name": name}
        )


def _step_ids(posted: QueryDict) -> list[str]:
    return [each for each in posted.getlist("step") if 0 < len(each) <= wire.ID_LIMIT and "\0" not in each]


def _step(posted: QueryDict, key: str, before: OutlineStep) -> dict[str, object]:
    return {
        "title": _line(posted, f"title:{key}", before.title),
        "detail": _text(posted, f"detail:{key}", before.detail),
        "state": posted.get(f"state:{key}"),
        "asks": f"asks:{key}" in posted,
        "request": before.request if f"asks:{key}" in posted else "",
    }


def _line(posted: QueryDict, name: str, before: str) -> str:
    typed = " ".join(posted.get(name, "").replace("\0", "").split())
    return before if typed == " ".join(before.split()) else typed


def _text(posted: QueryDict, name: str, before: str) -> str:
    """A browser changes line ends, which is no edit: it would make an approval lapse."""
    typed = cleaning.prose(posted, name)
    return before if typed == cleaning.lines(before) else typed
