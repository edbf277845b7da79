"""Reading the owner's answer to an agent's own request, and their reply."""

import msgspec
from django.core.exceptions import ValidationError
from django.http import HttpRequest, QueryDict
from django.utils.translation import gettext as _

from plans.panel import forms as panel_forms
from rabisite.runtime import cleaning
from rabisite.sessions import asks, controls
from rabisite.sessions.asks import AgentAnswer, AgentAsk, AgentQuestion, QuestionAnswer
from rabisite.sessions.attachments import Upload

# Each is a field of the form, and Django takes a thousand.
NOTED_LINES = 500

_QUOTE_LIMIT = 200


def answer(ask: AgentAsk, posted: QueryDict) -> AgentAnswer:
    button = posted.get("do", "")
    if ask.kind == "question" and button == asks.DENY:
        words = [cleaning.prose(posted, f"text:{place}") for place in range(len(ask.questions))]
        return AgentAnswer("deny", text=_within_limit("\n\n".join(filter(None, words))))
    if ask.kind == "question":
        given = tuple(_question(each, place, posted) for place, each in enumerate(ask.questions))
        return AgentAnswer("allow", answers=given)
    text = _within_limit("\n\n".join(filter(None, [*_line_notes(ask, posted), cleaning.prose(posted, "text")])))
    if button == asks.DENY:
        if ask.kind == "review" and not (text or ask.is_partial):
            raise ValidationError(_("Say what should change."))
        return AgentAnswer("deny", text=text)
    choices = {f"always:{place}": place for place in range(len(ask.choices))}
    if button != asks.ALLOW and button not in choices:
        raise cleaning.incomplete_form()
    place = choices.get(button)
    if place is not None and ask.choices[place].verdict == asks.DENY:
        if text and ask.choices[place].kind == "stop":
            raise ValidationError(_("A stopped turn reads no note. Remove yours, or use Deny."))
        return AgentAnswer("deny", place, text)
    if text:
        raise ValidationError(_("The agent gets a note only with a refusal. Remove yours, or use the other button."))
    return AgentAnswer("allow", place, files_version=cleaning.identifier(posted.get("files", "")))


def reply(request: HttpRequest) -> controls.Typed:
    posted = request.POST
    uploads = [Upload(each.name or "file", each.read()) for each in panel_forms.uploads_in(request)]
    text = _within_limit(cleaning.prose(posted, "text")) if uploads else _some_text(posted)
    return controls.Typed(text, uploads, is_urgent=posted.get("when") == "now")


def _some_text(posted: QueryDict) -> str:
    if text := _within_limit(cleaning.prose(posted, "text")):
        return text
    raise ValidationError(_("Write something first."))


def notes_on_changes(posted: QueryDict) -> str:
    """One message. `static/pages/changes.js` writes each note's file, line and code into its field's name."""
    notes = []
    for name in posted:
        if name.startswith("line:") and (note := cleaning.prose(posted, name)):
            try:
                path, number, is_removed, code = msgspec.json.decode(
                    name[len("line:") :], type=tuple[str, int, bool, str]
                )
            except ValueError:
                raise cleaning.incomplete_form() from None
            place = (
                _("%(place)s, a line that you removed") % {"place": f"{path}:{number}"}
                if is_removed
                else f"{path}:{number}"
            )
            notes.append(f"{place}\n> {code[:_QUOTE_LIMIT]}\n{note}".replace("\0", ""))
    if not notes:
        return _some_text(posted)
    parts = [_("Notes on your changes:"), *notes, cleaning.prose(posted, "text")]
    return _within_limit("\n\n".join(filter(None, parts)))


def _question(question: AgentQuestion, place: int, posted: QueryDict) -> QuestionAnswer:
    chosen, text = posted.getlist(f"choice:{place}"), _within_limit(cleaning.prose(posted, f"text:{place}"))
    selected = tuple(each.label for number, each in enumerate(question.options) if str(number) in chosen)
    if not (selected or text):
        raise ValidationError(_("Answer every question."))
    if len(selected) > 1 and not question.multi_select:
        raise cleaning.incomplete_form()
    return QuestionAnswer(selected, text)


def _line_notes(ask: AgentAsk, posted: QueryDict) -> list[str]:
    notes = []
    for number, line in enumerate(ask.lines[:NOTED_LINES], 1):
        if note := cleaning.prose(posted, f"line:{number}"):
            heading = _("On line %(number)s of the plan:") % {"number": number}
            notes.append(f"{heading}\n> {line[:_QUOTE_LIMIT]}\n{note}")
    return notes


def _within_limit(text: str) -> str:
    if len(text) > controls.REPLY_LIMIT:
        values = {"limit": controls.REPLY_LIMIT, "length": len(text)}
        raise ValidationError(_("This has %(length)s characters, and at most %(limit)s can be sent.") % values)
    return text
