"""How a task's set-up and checks read, on every page and in notifications."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from plans.checks.verdicts import Checks, Verdict
from plans.models import CommandRun
from rabisite.access import audience


def of_checks(checks: Checks) -> str:
    run = checks.run
    if checks.is_under_way:
        return _("Checking…")
    if checks.verdict == Verdict.PASSED:
        return _("Checks pass")
    if run and checks.verdict == Verdict.FAILED:
        return _of_failure(run)
    if run and checks.verdict == Verdict.OLDER:
        return _("Checks passed for an older tree") if run.has_passed else _("Checks failed for an older tree")
    return _("Not checked")


def what_failed(run: CommandRun) -> str:
    """Only the owner gets words of its output."""
    if run.state == CommandRun.State.TOO_SLOW:
        return _("not done within %(minutes)s min") % {"minutes": run.minutes}
    if run.is_in_setup:
        return _("the set-up command")
    if number := run.failed_tests:
        return ngettext("%(number)s test", "%(number)s tests", number) % {"number": number}
    return run.complaint if audience.is_owner() else ""


def why_setup_ended(run: CommandRun) -> str:
    """It is stored, and others read it."""
    if run.state == CommandRun.State.TOO_SLOW:
        return _("The set-up command was not done within %(minutes)s min.") % {"minutes": run.minutes}
    if run.state == CommandRun.State.STOPPED:
        return _("You stopped the set-up command.")
    return _("The set-up command failed.")


def _of_failure(run: CommandRun) -> str:
    words = _("Checks fail")
    if what := what_failed(run):
        words = _("Checks fail: %(what)s") % {"what": what}
    if not run.tries:
        return words
    after_tries = ngettext("%(failure)s, after %(number)s try", "%(failure)s, after %(number)s tries", run.tries)
    return after_tries % {"failure": words, "number": run.tries}
