"""What `rabisite doctor` checks."""

import httpx
from django.conf import settings

from rabisite import __version__, manager
from rabisite.host import checkup
from rabisite.manager import Finding, config
from rabisite.runtime import address, db


async def run() -> list[Finding]:
    target, budgets = config.target(), config.budgets()
    findings = [
        Finding("ok", f"rabisite {__version__}, with its data in {settings.DATA_DIR}"),
        Finding("ok", f"{config.KINDS[target.kind]}: {target.value or 'the usual place'}"),
    ]
    try:
        found = await manager.diagnose(target, budgets)
    finally:
        await manager.close_pool()
    if not await _is_running():
        found.append(Finding("warning", "The site is not running. Start `rabisite serve`."))
    return findings + found + await db.read(checkup.findings)


async def _is_running() -> bool:
    try:
        async with httpx.AsyncClient(trust_env=False) as client:
            return (await client.get(f"{address.own()}/healthz")).is_success
    except httpx.HTTPError:
        return False
