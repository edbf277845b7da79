"""Attachments: checking uploads against Rabi's limits, and keeping their bytes."""

import base64
import binascii
import hashlib
import mimetypes
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from rabisite.access.policy import MIB
from rabisite.builtin import documents
from rabisite.builtin.errors import Refusal
from rabisite.builtin.models import Feedback, File, Plan
from rabisite.manager import key_of, limits, wire
from rabisite.manager.wire import Wire

_FILES_IN_A_PLAN = 200
_MIME_TYPE = re.compile(r"[a-z0-9.+-]{1,60}/[a-z0-9.+-]{1,90}")


class _Entry(Wire, frozen=True):
    id: documents.Id = ""
    name: str = ""
    mime_type: str = ""
    content_base64: str | None = None


@dataclass(frozen=True)
class Upload:
    described: wire.Attachment
    content: bytes | None  # None for one that is already stored.


def parse(entries: Any, existing: Sequence[wire.Attachment] = (), scope: str = "") -> list[Upload]:
    """An entry with `contentBase64` is new; one with only an `id` keeps a file of `existing`."""
    checked = documents.checked({"attachments": entries or []}, dict[str, list[_Entry]])["attachments"]
    if sum(entry.content_base64 is not None for entry in checked) > limits.FILE_COUNT:
        raise Refusal(f"One request can add at most {limits.FILE_COUNT} attachments.", _too_much())
    if len(checked) > _FILES_IN_A_PLAN:
        raise Refusal(f"A plan can have at most {_FILES_IN_A_PLAN} attachments.", _too_much())
    uploads = [_upload(entry, existing, scope) for entry in checked]
    if sum(len(upload.content or b"") for upload in uploads) > limits.FILES_SIZE:
        raise Refusal(f"The new attachments are larger than {limits.FILES_SIZE // MIB} MiB in all.", _too_much())
    return list({upload.described.id: upload for upload in uploads}.values())


def keep(plan: Plan, uploads: Sequence[Upload], feedback: Feedback | None = None) -> None:
    """Make these the files of the plan, or of one of its feedback records."""
    kept = [upload.described.id for upload in uploads if upload.content is None]
    plan.files.filter(feedback=feedback).exclude(attachment_id__in=kept).only("pk").delete()
    for upload in uploads:
        if upload.content is not None:
            each = upload.described
            if plan.files.filter(attachment_id=each.id).exists():
                raise Refusal(f"The attachment id {each.id!r} is already used in this plan.")
            File.objects.create(
                plan=plan,
                feedback=feedback,
                attachment_id=each.id,
                name=each.name,
                mime_type=each.mime_type,
                content=upload.content,
            )


def _upload(entry: _Entry, existing: Sequence[wire.Attachment], scope: str) -> Upload:
    if entry.content_base64 is None:
        for each in existing:
            if each.id == entry.id:
                return Upload(each, None)
        raise Refusal(f"There is no attachment {entry.id!r} to keep. A new one needs `name` and `contentBase64`.")
    name = "".join(filter(str.isprintable, re.split(r"[\\/]", entry.name)[-1])).strip()[-200:] or "attachment"
    try:
        content = base64.b64decode("".join(entry.content_base64.split()), validate=True)
    except (binascii.Error, ValueError):
        raise Refusal(f"The contentBase64 of {name!r} is not base64.") from None
    if len(content) > limits.FILE_SIZE:
        raise Refusal(f"{name!r} is larger than {limits.FILE_SIZE // MIB} MiB.", _too_much())
    mime_type = entry.mime_type.partition(";")[0].strip().lower()
    if not _MIME_TYPE.fullmatch(mime_type):
        mime_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
    family = mime_type.partition("/")[0]
    digest = hashlib.sha256(content).hexdigest()
    described = wire.Attachment(
        id=entry.id or f"attachment-{key_of(scope, name, digest)}",
        kind=family if family in ("image", "video") else "file",
        name=name,
        size=len(content),
        mime_type=mime_type,
        sha256=digest,
    )
    return Upload(described, content)


def _too_much() -> str:
    return _("Add at most 8 files at a time, of 10 MiB each and 25 MiB in all. A plan holds 200.")
