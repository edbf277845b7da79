"""What a session of Claude Code is doing, from its transcript and those of its subagents."""

import contextlib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rabisite.agents.claude.ledger import SUBAGENT_TOOLS, Ledger
from rabisite.agents.shared import ledgers
from rabisite.agents.shared.records import object_in, text_at
from rabisite.sessions import doing
from rabisite.sessions.doing import Call, Doing
from rabisite.sessions.local.session import LocalSession

_LAST_ROWS = timedelta(seconds=2)  # A subagent's file may grow for this long after its end was reported.


def read(session: LocalSession, started_at: datetime) -> Doing:
    transcript = Path(session.transcript)
    own = ledgers.of(transcript, Ledger)
    if own is None:
        return Doing()
    subagents = list(_subagents_at_work(transcript, own, started_at))
    every = [own, *(ledger for _call, ledger in subagents)]
    calls = [call for ledger in every for call in ledger.calls.values() if call.tool not in SUBAGENT_TOOLS]
    if not subagents:  # It has no file yet, or this Claude Code writes none.
        calls = list(own.calls.values())
    background = [call for ledger in every for key, call in ledger.background.items() if key not in own.ends]
    # A run streams its own model's reply to the site, but no subagent's.
    is_own_unseen = not (session.is_run_by_site or _open_calls(own, started_at))
    if subagents and own.prompted_at is None:  # It only waits for them.
        is_own_unseen = False
    return Doing(
        is_known=True,
        calls=doing.begun_since(calls, started_at),
        subagents=tuple(call for call, _ledger in subagents),
        background=doing.begun_since(background, started_at),
        heard_at=doing.latest(*(each.heard_at for each in every)),
        may_be_writing=is_own_unseen or any(not ledger.calls for _call, ledger in subagents),
    )


def _open_calls(ledger: Ledger, started_at: datetime) -> tuple[Call, ...]:
    return doing.begun_since(ledger.calls.values(), started_at)


def _subagents_at_work(transcript: Path, own: Ledger, started_at: datetime) -> Iterator[tuple[Call, Ledger]]:
    """At any depth, and those of workflows too."""
    for file in sorted((transcript.with_suffix("") / "subagents").rglob("agent-*.jsonl")):
        with contextlib.suppress(OSError):
            if found := _subagent_in(file, own, started_at):
                yield found


def _subagent_in(file: Path, own: Ledger, started_at: datetime) -> tuple[Call, Ledger] | None:
    """One that has ended is at work again if its file grows, since a message can resume it."""
    written_at = _changed_at(file)
    if written_at < started_at or _is_over(own.ends.get(file.stem.removeprefix("agent-")), written_at):
        return None
    about_file = file.with_suffix(".meta.json")
    about = object_in(about_file.read_bytes())
    if _is_over(own.ends.get(text_at(about, "toolUseId")), written_at):
        return None
    if about.get("finished") and _is_over(_changed_at(about_file), written_at):
        return None
    ledger = ledgers.of(file, Ledger)
    if ledger is None or ledger.prompted_at is None:
        return None
    description = text_at(about, "description") or text_at(about, "agentType")
    return Call(SUBAGENT_TOOLS[0], description, since=ledger.prompted_at), ledger


def _is_over(ended_at: datetime | None, written_at: datetime) -> bool:
    return ended_at is not None and written_at < ended_at + _LAST_ROWS


def _changed_at(file: Path) -> datetime:
    return datetime.fromtimestamp(file.stat().st_mtime, UTC)
