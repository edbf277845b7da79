"""Opening a rollout together with the older ones that it continues."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

import zstandard

from rabisite.agents.codex import rollouts
from rabisite.agents.shared import transcript_bytes
from rabisite.agents.shared.transcript_bytes import Part, Transcript
from rabisite.sessions.errors import AgentError, Fault

_PARTS_LIMIT = 200


@contextlib.contextmanager
def opened(path: str) -> Iterator[Transcript]:
    try:
        with contextlib.ExitStack() as stack:
            place = rollouts.present_place(Path(path))
            parts = [_open(place, stack)]
            while len(parts) < _PARTS_LIMIT and (base := _base_of(place, parts[0])):
                place, length = base
                whole = _open(place, stack)
                parts.insert(0, Part(whole.file, min(length, whole.length)))
            yield Transcript(parts)
    except (OSError, ValueError, zstandard.ZstdError):
        raise AgentError(Fault.NO_TRANSCRIPT) from None


def _open(place: Path, stack: contextlib.ExitStack) -> Part:
    if not (place.name.endswith(f".jsonl{rollouts.COMPRESSED}") and place.is_file()):
        return stack.enter_context(transcript_bytes.opened(str(place))).parts[0]
    # A compressed file cannot be read backwards.
    unpacked = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with place.open("rb") as file:
        zstandard.ZstdDecompressor().copy_stream(file, unpacked)
    return Part(unpacked, unpacked.tell())


def _base_of(place: Path, part: Part) -> tuple[Path, int] | None:
    """The file that this one continues, and how much of that counts."""
    match next(Transcript([part]).first_records(), None):
        case {"payload": {"history_base": {"thread_id": str(rollout_id), "end_byte_offset": int(length)}}}:
            if length > 0 and (found := rollouts.find(place, rollout_id)):
                return found, length
    return None
