"""Which step a model means. It means one of the list that it was last shown, which may since have changed."""

from django.db import transaction

from rabisite.manager import key_of, wire
from rabisite.sessions.models import Session
from rabisite.tools import briefing
from rabisite.tools.models import Briefing
from rabisite.tools.requests import InvalidArguments

_PLANS_KEPT = 20


def remember(session: Session, role_id: str, plan: wire.Plan) -> None:
    _store(session, key_of(role_id, plan.id), [_identity(each) for each in plan.steps])


@transaction.atomic
def remember_step(session: Session, role_id: str, plan: wire.Plan, step: wire.Step) -> None:
    """The model was shown this step's text, but not the list."""
    key = key_of(role_id, plan.id)
    if seen := _shown(session).get(key):
        _store(session, key, [_identity(step) if _is_of(step, each) else each for each in seen])


def step_named(session: Session, role_id: str, plan: wire.Plan, named: int | str) -> wire.Step:
    word = str(named).strip().casefold()
    numbered = {str(number): step for number, step in enumerate(plan.steps, 1)}
    step = numbered.get(word) or _by_name(plan, word)
    seen = _shown(session).get(key_of(role_id, plan.id))
    if seen is None:
        return step
    if word in numbered:
        place = int(word) - 1
        is_as_seen = seen[place : place + 1] == [_identity(step)]
    else:  # A step that the model was never shown, but can name, is the one that it means.
        is_as_seen = all(each == _identity(step) for each in seen if _is_of(step, each))
    if is_as_seen:
        return step
    remember(session, role_id, plan)
    listed = "; ".join(f"{number}. {_described(each, is_whole=each is step)}" for number, each in numbered.items())
    raise InvalidArguments(
        "The steps have changed since you saw them, so nothing was done. A step that was reworded is done only when "
        f"its new text is. Call again, by this list: {listed}"
    )


def _by_name(plan: wire.Plan, word: str) -> wire.Step:
    found = [step for step in plan.steps if step.id.casefold() == word]
    found = found or [step for step in plan.steps if step.title.casefold() == word]
    if len(found) > 1:
        raise InvalidArguments("Several steps have that title. Give the step's number.")
    if not found:
        raise InvalidArguments(f"step must be a number from 1 to {len(plan.steps)}.")
    return found[0]


def _described(step: wire.Step, *, is_whole: bool) -> str:
    if is_whole and step.detail:
        return f"{wire.dump(step.title)} ({wire.dump(step.detail)})"
    return wire.dump(step.title)


def _shown(session: Session) -> dict[str, list[str]]:
    return dict(briefing.of(session).shown_steps)


@transaction.atomic
def _store(session: Session, key: str, steps: list[str]) -> None:
    shown = _shown(session)
    if shown.get(key) != steps:
        others = [each for each in shown.items() if each[0] != key][-_PLANS_KEPT:]
        Briefing.objects.update_or_create(session=session, defaults={"shown_steps": dict([*others, (key, steps)])})


def _identity(step: wire.Step) -> str:
    return f"{key_of(step.id)[:8]}:{key_of(step.title, step.detail)[:8]}"


def _is_of(step: wire.Step, identity: str) -> bool:
    return identity.startswith(f"{key_of(step.id)[:8]}:")
