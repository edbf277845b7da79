"""Where a step stands, as the list of steps and the editor say it. Pure."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from plans.editing import outlines
from plans.feedback import requests
from plans.feedback.requests import Thread
from plans.feedback.standing import VERDICTS
from rabisite.manager import wire
from rabisite.manager.decisions import Verdict


@dataclass(frozen=True)
class StepMark:
    title: str
    state: outlines.StepState
    now: str  # A sentence for the editor, which hides the list. Empty for a step that lies ahead.
    gate: str = ""  # where its request for approval stands
    verdict: str = ""


def of(plan: wire.Plan, step: wire.Step, feedback: Thread) -> StepMark:
    title = step.title or step.id
    if outlines.is_skipped(step):
        return StepMark(title.removeprefix(outlines.SKIPPED), "skipped", _("It has been skipped meanwhile."))
    if step.done:
        return StepMark(title, "done", _("It has been finished meanwhile."))
    now = _("The agent is at this step.") if step.id == plan.current_step_id else ""
    approval = requests.approval_at(plan, step, feedback) if step.approval_request else None
    if approval is None:
        return StepMark(title, "open", now)
    gate = str(VERDICTS[Verdict(approval.verdict)]) if approval.verdict else _("Asks first")
    if now and approval.is_open:
        now = _("The agent waits for your approval here.")
    return StepMark(title, "open", now, gate, approval.verdict)
