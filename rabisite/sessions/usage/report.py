"""What `rabisite usage` prints."""

import json
from typing import Any

from rabisite.runtime import db, tables
from rabisite.sessions.models import Spending
from rabisite.sessions.usage import counting, totals
from rabisite.sessions.usage.totals import Total

GROUPS = {"session": "session_id", "plan": "span__plan_id", "repository": "repository", "day": "day"}


async def text(by: str, *, as_json: bool) -> str:
    """It first counts whatever the transcripts have gained."""
    await counting.count_all()
    return await db.read(_text, by, as_json)


def _text(by: str, as_json: bool) -> str:
    rows = Spending.objects.all()
    if by == "plan":
        rows = rows.filter(span__plan_id__gt="")
    sums = {str(key): total for key, total in totals.by(rows, GROUPS[by]).items()}
    if by == "day":
        sums = dict(sorted(sums.items()))
    if as_json:
        return json.dumps([_as_json(*each) for each in sums.items()], indent=2)
    if sums:
        heading = [by.title(), "Input", "Output", "Cache read", "Cache write", "Estimate"]
        lines = [_cells(*each) for each in (*sums.items(), ("Total", totals.of(rows)))]
        return tables.as_text([heading, *lines], figures=range(1, len(heading)))
    if by == "plan":
        return "No tokens have been used on a plan while rabisite was running."
    return "No tokens have been counted yet. `rabisite install-agent` connects an agent."


def _as_json(name: str, total: Total) -> dict[str, Any]:
    return {
        "id": name,
        "inputTokens": total.input,
        "outputTokens": total.output,
        "cacheReadTokens": total.cache_read,
        "cacheWriteTokens": total.cache_write,
        "costUsd": total.cost and round(total.cost, 8),
    }


def _cells(name: str, total: Total) -> list[str]:
    counts = (total.input, total.output, total.cache_read, total.cache_write)
    return [name, *(f"{each:,}" for each in counts), total.money.replace("≥", "over") or "no price"]
