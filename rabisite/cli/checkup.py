"""What `rabisite doctor` checks."""

from django.conf import settings

from rabisite import __version__, manager
from rabisite.cli import running_site, startup
from rabisite.manager import Finding, config
from rabisite.runtime import daily_backups, db, health, outages
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import connecting


async def run() -> list[Finding]:
    target, budgets = config.target(), config.budgets()
    findings = [
        Finding("ok", f"rabisite {__version__}, with its data in {settings.DATA_DIR}"),
        Finding("ok", f"{config.KINDS[target.kind]}: {target.value or 'the usual place'}"),
    ]
    await in_thread(health.look_for_damage)
    if outages.has_met_damage():  # The other checks would read it.
        return [findings[0], Finding("failed", str(startup.damaged()))]
    findings += [Finding("failed", each) for each in health.problems()]
    if daily := daily_backups.newest_first():
        findings.append(Finding("ok", f"The newest daily backup is {daily[0]}"))
    try:
        found = await manager.diagnose(target, budgets)
    finally:
        await manager.close_pool()
    if absence := await running_site.absence():
        found.append(Finding("warning", absence))
    return findings + found + await db.read(connecting.findings)
