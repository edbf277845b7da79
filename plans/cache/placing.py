"""A plan whose binding names no workspace is listed in that of its session, as soon as that is known."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from django.db import transaction
from django.db.models import OuterRef, Subquery

from plans import topics
from plans.models import Listing, PlanBinding, PlanSummary
from rabisite.runtime import db, live
from rabisite.sessions import catalogue
from rabisite.sessions.models import Session

_PAUSE_SECONDS = 1


async def run() -> None:
    with live.AfterPages(topics.ANY_SESSION) as notices:
        while True:
            if places := await db.read(_unplaced):
                await db.write(_store, places)
            await asyncio.sleep(_PAUSE_SECONDS)
            await notices.take()


def fill_in(bindings: Sequence[PlanBinding]) -> None:
    """For new rows whose sessions are known already."""
    unplaced = [each for each in bindings if each.is_task and not each.workspace]
    sessions = catalogue.among({each.session_id for each in unplaced})
    for binding in unplaced:
        if session := sessions.get(binding.session_id):
            binding.workspace = session.workspace


def _unplaced() -> dict[str, list[int]]:
    """For each workspace, the plans that belong there and are not listed there yet."""
    of_session = Session.objects.filter(session_id=OuterRef("session_id")).values("workspace")
    unplaced = PlanBinding.objects.filter(is_task=True, workspace="")
    known = unplaced.annotate(place=Subquery(of_session)).filter(place__gt="")
    places = defaultdict(list)
    for place, plan_pk in known.values_list("place", "plan_id"):
        places[place].append(plan_pk)
    return places


@transaction.atomic
def _store(places: dict[str, list[int]]) -> None:
    for place, pks in places.items():
        PlanBinding.objects.filter(plan__in=pks, is_task=True, workspace="").update(workspace=place)
        Listing.objects.filter(plan__in=pks, task_workspace="").update(task_workspace=place)
        keys = PlanSummary.objects.filter(pk__in=pks).values_list("role_id", "plan_id")
        live.publish_on_commit([topics.LISTING, *(topics.recheck(*key) for key in keys)])
