"""Which step a model means. A number counts in the list that it was last shown, which may since have changed."""

from django.db import transaction

from rabisite.agent.requests import InvalidArguments
from rabisite.host.models import Session
from rabisite.manager import key_of, wire

_PLANS_KEPT = 20


@transaction.atomic
def remember(session: Session, role_id: str, plan: wire.Plan) -> None:
    row = Session.objects.filter(pk=session.pk)
    shown: dict[str, list[str]] = row.values_list("shown_steps", flat=True).first() or {}
    key, steps = key_of(role_id, plan.id), [_identity(each) for each in plan.steps]
    if shown.get(key) != steps:
        others = [each for each in shown.items() if each[0] != key][-_PLANS_KEPT:]
        row.update(shown_steps=dict([*others, (key, steps)]))


def step_named(session: Session, role_id: str, plan: wire.Plan, named: int | str) -> wire.Step:
    word = str(named).strip().casefold()
    numbered = {str(number): step for number, step in enumerate(plan.steps, 1)}
    if word in numbered:
        _refuse_if_moved(session, role_id, plan, int(word) - 1)
        return numbered[word]
    found = [step for step in plan.steps if step.id.casefold() == word]
    found = found or [step for step in plan.steps if step.title.casefold() == word]
    if len(found) > 1:
        raise InvalidArguments("Several steps have that title. Give the step's number.")
    if not found:
        raise InvalidArguments(f"step must be a number from 1 to {len(plan.steps)}.")
    return found[0]


def _refuse_if_moved(session: Session, role_id: str, plan: wire.Plan, index: int) -> None:
    shown = Session.objects.filter(pk=session.pk).values_list("shown_steps", flat=True).first() or {}
    seen = shown.get(key_of(role_id, plan.id))
    if seen is None or seen[index : index + 1] == [_identity(plan.steps[index])]:
        return
    remember(session, role_id, plan)
    listed = "; ".join(f"{number}. {wire.dump(step.title)}" for number, step in enumerate(plan.steps, 1))
    raise InvalidArguments(
        f"The steps have changed since you saw them, so nothing was done. Call again, by this list: {listed}"
    )


def _identity(step: wire.Step) -> str:
    return key_of(step.id, step.title)[:8]
