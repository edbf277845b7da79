"""Leaving out the turns that the user took back. They stay in the transcript. Pure.

Rows come last first, each with its offset.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from rabisite.agents.shared.records import blocks_in, content_of
from rabisite.agents.shared.transcript_file import Row
from rabisite.runtime.strings import Json


def without_old_branches(rows: Iterable[Row]) -> Iterator[Row]:
    """After a rewind, Claude Code gives the next row the same parent as the prompt that was taken back."""
    child: Json | None = None  # a row whose parent has not come yet
    between: list[Row] = []
    for row in rows:
        record = row[1]
        if child is not None:
            if _is_prompt(record) and _parent_of(record) == _parent_of(child):
                between.clear()
                continue
            if "uuid" not in record or record["uuid"] != _parent_of(child):
                between.append(row)
                continue
            yield from between
            between.clear()
        yield row
        child = record if _may_follow_a_rewind(record) else None
    yield from between


def _may_follow_a_rewind(record: Json) -> bool:
    """Parallel tool calls branch too, so the model's rows and their results say nothing."""
    if "parentUuid" not in record or record.get("isSidechain"):
        return False
    return record.get("type") in ("system", "attachment") or _is_prompt(record)


def _is_prompt(record: Json) -> bool:
    if record.get("type") != "user" or "parentUuid" not in record or record.get("isSidechain"):
        return False
    return all(block.get("type") != "tool_result" for block in blocks_in(content_of(record)))


def _parent_of(record: Json) -> Any:
    """A compaction starts afresh, but still names the row before it."""
    return record["parentUuid"] or record.get("logicalParentUuid")
