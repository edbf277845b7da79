"""The files that go with a reply. They lie in the data folder, where an agent on this machine can open them."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path, PurePosixPath

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.text import slugify
from django.utils.translation import gettext as _

from rabisite.machine import folders
from rabisite.manager import key_of
from rabisite.runtime import db, files, pictures
from rabisite.runtime.pictures import Pictures
from rabisite.runtime.strings import Json
from rabisite.sessions.models import Message

KEPT = timedelta(days=30)

_LOOK_SECONDS = 3600
# A character can take four bytes, and a file's name 255.
_STEM_LIMIT, _SUFFIX_LIMIT = 48, 10


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes


def check_for_another_machine(uploads: Sequence[Upload]) -> None:
    for each in uploads:
        if not pictures.can_be_read(each.content):
            reason = _("This session is on another machine and cannot open a file here, so it takes only pictures.")
            raise ValidationError(f"{each.name}: {reason}")


def store(message_id: str, uploads: Sequence[Upload], *, is_here: bool) -> Json:
    """Returns the fields by which the message knows them."""
    named, shown = [], []
    for position, each in enumerate(uploads, 1):
        file = _write(message_id, safe_name(position, each.name), each.content)
        named.append({"name": each.name, "path": str(file) if is_here else ""})
        if pictures.can_be_read(each.content) or pictures.is_named_as_one(each.name):
            shown.append({"position": position, "name": each.name})
    showing = Message.Showing.DUE if shown else ""
    return {"attachments": named, "picture_files": shown, "showing": showing}


def safe_name(position: int, name: str) -> str:
    """The number keeps equal names apart, and keeps Windows from reading one as a device."""
    given = PurePosixPath(name)
    stem = slugify(given.stem.replace(".", "-"), allow_unicode=True)[:_STEM_LIMIT]
    suffix = slugify(given.suffix)[:_SUFFIX_LIMIT]
    return ".".join(filter(None, [f"{position}-{stem or 'file'}", suffix]))


def pictures_of(message: Message, room: int) -> Pictures:
    found = []
    for each in message.picture_files:
        file = _folder_of(message.message_id) / safe_name(each["position"], each["name"])
        try:
            found.append((each["name"], file.read_bytes()))
        except FileNotFoundError:  # A backup does not hold it.
            found.append((each["name"], b""))
    return pictures.prepared(found, room)


def drop_old() -> None:
    """The files of a message that has not left, or can be sent again, stay for as long as that message."""
    before = time.time() - KEPT.total_seconds()
    old = [each for each in _root().glob("*") if each.is_dir() and each.stat().st_mtime < before]
    if not old:
        return
    unsent = Message.objects.exclude(state__in=Message.WITH_AGENT)
    needed = set(map(_folder_of, unsent.values_list("message_id", flat=True)))
    for folder in old:
        if folder not in needed:
            folders.delete(folder)


async def drop_old_regularly() -> None:
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        await db.read(drop_old)


def _root() -> Path:
    return Path(settings.DATA_DIR, "attachments")


def _folder_of(message_id: str) -> Path:
    return _root() / key_of(message_id)[:16]  # Another program may have chosen the id.


def _write(message_id: str, name: str, content: bytes) -> Path:
    folder = _folder_of(message_id)
    _root().mkdir(mode=0o700, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    files.replace_file(folder / name, content, 0o600)
    return folder / name
