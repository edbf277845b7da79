"""Why a plan is not sent, in plain words and under the reference plugin's code for programs."""

from enum import Enum

from django.utils.translation import gettext_lazy as _


class Reason(Enum):
    TERMINAL = "inactive_plan", _("The plan is finished or archived.")
    PAUSED = "inactive_plan", _("The plan is paused.")
    NO_RULE = "rule_disabled", _("Its status has no rule in use.")
    MISMATCH = "binding_mismatch", _("Its task session is missing from the plan, or works in another folder.")
    OFF = "automation_disabled", _("The rules are switched off.")
    UNCERTAIN = "delivery_uncertain", _("An earlier send is uncertain. Settle it in the plan's panel.")
    APPROVAL = "approval_gate", _("It waits for your approval.")
    NOT_APPROVED = "approval_gate", _("Its request was not approved.")
    NO_SESSION = "session_unavailable", _("No connected host has its session.")
    ARCHIVED = "session_unavailable", _("Its session is archived.")
    BUSY = "session_running", _("Its session is busy, or waits for your answer.")
    ASLEEP = "session_unavailable", _("Its session cannot be woken now. It takes a rule's prompt when it stops.")
    INTERRUPTED = "session_unavailable", _("You stopped its session's last turn.")
    LIMITED = "session_unavailable", _("Its agent is at a usage limit.")
    GOING_ON = "session_reserved", _("Its session will go on by itself.")
    RESERVED = "session_reserved", _("Something else is on its way to its session.")
    UNREAD = "plan_unreadable", _("The plan could not be read.")
    NO_STEP = "missing_current_step", _("It has no current step.")
    NO_FEEDBACK = "waiting_feedback", _("There is no feedback that its session has not heard.")
    NOT_DUE = "not_due", _("It is not due.")
    STALLED = "stalled", _("Sends did not change it. Resume it in its panel.")
    CONSUMED = "already_consumed", _("This change has already been sent.")
    LIMIT = "step_limit", _("This step has reached its limit of sends.")
    COOLDOWN = "cooldown", _("It is cooling down.")
    STOPPED = "stopped", _("Everything automatic is stopped.")
    FAILING = "paused_after_failures", _("Automation is paused after failed turns.")
    RABI = "rabi_advances", _("Rabi's own advancement is on for this workspace.")
    QUIET = "quiet_hours", _("These are quiet hours.")
    BUDGET = "daily_budget", _("The workspace has used up its daily sends.")
    SPENT = "budget_spent", _("The rule has spent its budget.")
    UNPRICED = (
        "budget_unknown",
        _("The rule has a budget in dollars, but its model has no known price. Give it one in tokens."),
    )
    UNCOUNTED = "budget_unknown", _("The rule has a budget, but the tokens of its last turn are not known.")
    CAPACITY = "too_many_turns", _("As many automatic turns are running as may.")
    NO_ROOM = "too_many_turns", _("The repository has as many sessions at work as it may.")
    SAME_FOLDER = "too_many_turns", _("Another session works in its folder.")
    LANDING = "session_reserved", _("Its work is being merged or put away.")
    CHANGED = "changed_since_check", _("The plan or its rule has changed since the check.")
    NOT_SENT = "session_unavailable", _("The prompt could not be sent.")

    def __init__(self, code: str, text: str) -> None:
        self.code, self.text = code, text
