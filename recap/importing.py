"""Taking over the reference plugin's sidecar files. They are only read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

import msgspec
from django.db import transaction

from rabisite import manager
from rabisite.manager import wire
from rabisite.sessions import catalogue
from rabisite.sessions.values import Milliseconds, moment
from recap.models import Sidecar

_FILE_LIMIT = 64 * 1024
_TEXT_LIMIT = 2000  # UTF-16 units, as the plugin counts


class SidecarFile(wire.Wire, frozen=True):
    text: str
    at: Milliseconds
    turn_seq: Annotated[int, msgspec.Meta(ge=0, le=2**53)] | None


@dataclass
class Imported:
    added: int = 0
    outdated: int = 0  # The session has moved on, or has a later recap.
    refused: dict[str, str] = field(default_factory=dict)  # why, by file name


def usual_folder(dsh_home: Path) -> Path:
    return dsh_home / "plugin-data" / "dsh-session-recap"


def import_folder(folder: Path) -> Imported:
    result = Imported()
    for path in sorted(each for each in folder.iterdir() if each.suffix.lower() == ".json"):
        try:
            is_kept = _store(_session_id(path), _read(path))
        except (OSError, ValueError) as error:
            result.refused[path.name] = getattr(error, "strerror", None) or str(error)
        else:
            result.added += is_kept
            result.outdated += not is_kept
    return result


def _session_id(path: Path) -> str:
    session_id = unquote(path.stem, errors="strict")
    if len(session_id) > wire.ID_LIMIT or not session_id.isprintable():
        raise ValueError("Its name is no session id.")
    return session_id


def _read(path: Path) -> SidecarFile:
    if not path.is_file() or path.stat().st_size > _FILE_LIMIT:
        raise ValueError("It is not a file of at most 64 KiB.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("It is not UTF-8 text.") from None
    try:
        found = msgspec.convert(manager.parse_json(text.encode()), SidecarFile)
    except manager.ManagerError:
        raise ValueError("It is not JSON.") from None
    if not found.text.strip() or len(found.text.encode("utf-16-le")) > 2 * _TEXT_LIMIT:
        raise ValueError("Its text is empty, or longer than 2,000 characters.")
    return found


@transaction.atomic
def _store(session_id: str, file: SidecarFile) -> bool:
    at = moment(max(file.at, 1))
    session = catalogue.find(session_id)
    if session and (session.is_in_turn or session.ended_seq not in (None, file.turn_seq)):
        return False
    if Sidecar.objects.filter(session_id=session_id, at__gte=at).exclude(text="").exists():
        return False
    values = {"turn_seq": file.turn_seq, "text": file.text.strip(), "at": at, "fault": "", "detail": ""}
    Sidecar.objects.update_or_create(session_id=session_id, defaults=values)
    return True
