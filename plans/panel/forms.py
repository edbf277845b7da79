"""What the user typed, chose and attached, checked against the Manager's limits."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest
from django.utils.translation import gettext as _

from plans.feedback import requests
from rabisite.manager import decisions, limits, wire
from rabisite.manager.decisions import Answer, Ask, Verdict
from rabisite.runtime import cleaning


@dataclass(frozen=True)
class CommentForm:
    text: str
    files: list[dict[str, str]]
    # New for each drawn form. A double click sends once, but the same words can be sent again later.
    nonce: str
    to: str = ""  # The session that the user chose, where there was a choice.


@dataclass(frozen=True)
class AnswerForm:
    """An answer to what the plan asked, as the user saw it."""

    seen: Ask
    after: str
    verdict: Verdict | None
    note: str
    files: list[dict[str, str]]
    answers: Mapping[str, Answer] = field(default_factory=dict)
    to: str = ""

    @property
    def text(self) -> str:
        return decisions.compose(self.seen, self.verdict, self.note, self.answers)

    @property
    def covered(self) -> list[Ask]:
        """The requests that this answers. A rejection leaves its unanswered questions open."""
        is_refusal = self.verdict in (Verdict.CHANGES_REQUESTED, Verdict.REJECTED)
        found = []
        for part in requests.parts_of(self.seen):
            if part.request is None:
                question = part.questions[0]
                answer = self.answers[question.id]
                is_covered = not is_refusal or (answer != Answer() and decisions.is_complete(question, answer))
            else:
                is_covered = self.verdict is not None
            if is_covered:
                found.append(part)
        return found


def comment(request: HttpRequest) -> CommentForm:
    text = cleaning.prose(request.POST, "text")
    if not text:
        raise ValidationError(_("Write a comment first. Files cannot be sent without one."))
    _check_length(text)
    return CommentForm(text, _files(request), request.POST.get("nonce", ""), _to(request))


def reply(request: HttpRequest) -> AnswerForm:
    data = request.POST
    try:
        seen = wire.load(data.get("seen", ""), Ask)
        word = data.get("verdict", "").strip().lower()
        verdict = Verdict(word) if seen.request and (word or not seen.questions) else None
    except (msgspec.DecodeError, ValueError):
        raise ValidationError(_("The form is incomplete. Reload the panel and answer again.")) from None
    answers = {
        question.id: Answer(tuple(data.getlist(f"choice:{question.id}")), cleaning.prose(data, f"text:{question.id}"))
        for question in seen.questions
    }
    note = cleaning.prose(data, "text")
    return AnswerForm(seen, data.get("after", ""), verdict, note, _files(request), answers, _to(request))


def check_reply(reply: AnswerForm) -> None:
    # A rejection needs no answers to the step's questions.
    if reply.verdict in (None, Verdict.APPROVED):
        for question in reply.seen.questions:
            if not decisions.is_complete(question, reply.answers[question.id]):
                message = _("This question still needs a valid answer: %(question)s")
                raise ValidationError(message % {"question": question.prompt})
    has_words = reply.note or any(answer.text for answer in reply.answers.values())
    if reply.verdict is Verdict.CHANGES_REQUESTED and not has_words:
        raise ValidationError(_("Say what should change."))
    if not reply.text:
        raise ValidationError(_("Write or choose an answer first."))
    _check_length(reply.text)


def _to(request: HttpRequest) -> str:
    return cleaning.identifier(request.POST.get("to", ""))[: wire.ID_LIMIT]


def _check_length(text: str) -> None:
    if (excess := decisions.length(text) - decisions.TEXT_LIMIT) > 0:
        message = _("The limit is %(limit)s characters. This is %(excess)s too long.")
        raise ValidationError(message % {"limit": decisions.TEXT_LIMIT, "excess": excess})


def uploads_in(request: HttpRequest) -> list["UploadedFile[bytes]"]:
    uploads = request.FILES.getlist("files")
    if not limits.are_kept_by([upload.size or 0 for upload in uploads]):
        raise ValidationError(_("Attach at most 8 files, of 10 MiB each and 25 MiB in all."))
    return uploads


def _files(request: HttpRequest) -> list[dict[str, str]]:
    return [
        {
            "name": upload.name or "file",
            "mimeType": upload.content_type or "application/octet-stream",
            "contentBase64": base64.b64encode(upload.read()).decode(),
        }
        for upload in uploads_in(request)
    ]
