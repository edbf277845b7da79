"""One of several processes that advance the same plans at once, with no lease to keep them apart."""

import asyncio

from rabisite.cli import startup


async def race():
    from plans.advance import automation, cases, settling
    from plans.cache.sync import CacheSync
    from rabisite.agents.relayed import threads
    from rabisite.runtime import db

    threads.LIST_SECONDS = 0.5
    agenda = automation.DuePlans()
    while True:
        threads.list_if_due()
        await CacheSync(check_all=True, retry_scans=True).run()
        await settling.run_once()
        for policy in await db.read(automation.enabled):
            agenda.add(
                policy, await db.read(list, cases.listings(policy).values_list("plan__plan_id", flat=True)), "change"
            )
            await automation.advance(policy, agenda)
        await asyncio.sleep(0.02)


if __name__ == "__main__":
    startup.set_up()
    asyncio.run(race())
