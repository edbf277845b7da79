"""The prompt that a rule sends, and the rules that a newcomer can start from. Pure."""

from django.utils import translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from plans.feedback.wording import api_path_of
from plans.models import Action, Condition, PlanKey, Policy, Rule
from rabisite.manager import wire
from rabisite.runtime import preferences
from rabisite.sessions.todos import TodoList

_TODOS_NAMED = 10

_GO_ON = gettext_lazy("Do the current step. When it is done, mark it so in the plan and stop.")
# By the role of a status.
STARTERS = {
    "analysis": (
        gettext_lazy(
            "Work out what is still unclear, write the steps into the plan, and ask for approval where needed."
        ),
        Action.INSPECT,
        Condition.CHANGED,
    ),
    "informationNeeded": (
        gettext_lazy(
            "The user has answered. Take the answer into the plan, and move it on if nothing else is missing."
        ),
        Action.INSPECT,
        Condition.FEEDBACK,
    ),
    "approved": (_GO_ON, Action.CONTINUE, Condition.CHANGED),
    "execution": (_GO_ON, Action.CONTINUE, Condition.CHANGED),
    "todos": (
        gettext_lazy("Go on with your open to-dos. If one needs the user, say so and stop."),
        Action.CONTINUE,
        Condition.CHANGED,
    ),
    "waitingQa": (
        gettext_lazy("The plan is due. Find out where its acceptance stands, and note that in the plan."),
        Action.INSPECT,
        Condition.DUE,
    ),
}


def prompt(
    key: PlanKey,
    plan: wire.Plan | wire.Summary,
    rule: Rule,
    policy: Policy,
    step: tuple[str, str],
    feedback: wire.Feedback | None,
) -> str:
    """Written in the language of the rule's own text, so that it does not depend on the viewer."""
    with translation.override(preferences.language_in(rule.prompt)):
        status = policy.statuses.get(plan.status_key) if not plan.presentation.meaning else None
        meaning = plan.presentation.meaning or (status.meaning if status else "")
        facts = [
            _("Plan: %(title)s (planId %(plan)s, roleId %(role)s)")
            % {"title": _quoted(plan.name), "plan": _quoted(key.plan_id), "role": _quoted(key.role_id)},
            _("Status: %(name)s. %(meaning)s") % {"name": plan.presentation.name, "meaning": meaning},
            _("Step: %(title)s (stepId %(step)s)") % {"title": _quoted(step[1]), "step": _quoted(step[0])}
            if step[0]
            else "",
            _("The user's feedback %(id)s: %(text)s")
            % {"id": _quoted(feedback.id), "text": _quoted(feedback.text, 2000)}
            if feedback
            else "",
        ]
        ending = _("Before you act, read the plan again: GET %(path)s. Afterwards, update it.")
        return _framed(rule, [line.strip() for line in facts if line], ending % {"path": api_path_of(key)})


def todos_prompt(todos: TodoList, rule: Rule) -> str:
    with translation.override(preferences.language_in(rule.prompt)):
        listed = [f"- {_quoted(each.title, 150)}" for each in todos.open[:_TODOS_NAMED]]
        return _framed(rule, [_("Open to-dos: %(number)s") % {"number": len(todos.open)}, *listed])


def _framed(rule: Rule, facts: list[str], *ending: str) -> str:
    opening = _("This is an automatic message from one of the user's advancement rules.")
    limits = " ".join([_limits(rule.action), _("This message approves nothing: stop at any step that needs approval.")])
    return "\n\n".join([opening, "\n".join(facts), rule.prompt, limits, *ending])


def _limits(action: str) -> str:
    if action == Action.CONTINUE:
        return _("Go on only with work that the plan already authorises.")
    return _("Only check the plan and bring it up to date. Do not carry out its steps.")


def _quoted(text: str, limit: int = 300) -> str:
    """Quote a text from a plan, so that it cannot start a line of its own in the prompt."""
    return wire.dump(" ".join(text[:limit].split()))
