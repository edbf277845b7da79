"""What `rabisite doctor` checks."""

from django.conf import settings

from rabisite import __version__, manager
from rabisite.host import checkup
from rabisite.manager import Cause, Finding, Problem, config
from rabisite.runtime import db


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
    if target.kind == "builtin" and found[0].text == str(Problem(Cause.NO_CONNECTION)):
        found = [Finding("warning", "The site is not running, so neither is its Manager. Start `rabisite serve`.")]
    return findings + found + await db.read(checkup.findings)
