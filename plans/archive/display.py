"""A plan's changed files and waiting items, as its panel draws them. Pure."""

from collections import defaultdict
from collections.abc import Sequence

from plans.models import ArchiveItem
from rabisite.manager import wire


def changes_by_step(plan: wire.Plan, items: Sequence[ArchiveItem]) -> dict[str, list[wire.Resource]]:
    """The Manager's records and the site's own, with one entry for each file. Under "" are those of no step."""
    records = {each.id: (step.id, each.resources) for step in plan.steps for each in step.resource_records}
    for item in (each for each in items if each.kind == ArchiveItem.Kind.CHANGES and each.plan_id):
        records.setdefault(item.item_id, (item.step_id if plan.step(item.step_id) else "", tuple(item.changes)))
    found: defaultdict[str, dict[str, wire.Resource]] = defaultdict(dict)
    for step_id, resources in records.values():
        for each in resources:
            # A file that the step added and then edited is still one that it added.
            earlier = found[step_id].get(each.path)
            found[step_id][each.path] = (
                earlier if earlier and (earlier.change, each.change) == ("added", "modified") else each
            )
    return {step_id: list(by_id.values()) for step_id, by_id in found.items()}


def unfinished(items: Sequence[ArchiveItem]) -> list[ArchiveItem]:
    """Attachments on their way or stuck, and anything that awaits a plan."""
    is_open = (each for each in items if each.state in ArchiveItem.OPEN)
    return [each for each in is_open if each.kind == ArchiveItem.Kind.ATTACHMENT or not each.plan_id]
