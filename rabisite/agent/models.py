from django.db import models
from django.utils.translation import gettext_lazy as _

from rabisite.manager import wire


class HookRecord(models.Model):
    """That a hook ran, and how it ended. Never what was said, passed or returned."""

    class Outcome(models.TextChoices):
        PASSED = "passed", _("Passed")
        BLOCKED = "blocked", _("Denied the tool")
        CONTINUED = "continued", _("Continued the turn")
        FAILED = "failed", _("Failed")
        SKIPPED = "skipped", _("Skipped")
        CANCELLED = "cancelled", _("Cancelled")

    at = models.DateTimeField(_("time"), db_index=True)
    source = models.CharField(_("source"), max_length=400, blank=True)
    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT)
    turn = models.IntegerField(_("turn"))
    stage = models.CharField(_("stage"), max_length=20)
    tool_name = models.CharField(_("tool"), max_length=100, blank=True)
    call_id = models.CharField(_("tool call"), max_length=100, blank=True)
    duration_ms = models.IntegerField(_("duration (ms)"))
    status_code = models.IntegerField(_("HTTP status"), default=0)
    outcome = models.CharField(_("outcome"), max_length=10, choices=Outcome)
    is_uncertain = models.BooleanField(_("uncertain"), default=False)
    cause = models.CharField(_("cause"), max_length=30, blank=True)

    class Meta:
        verbose_name = _("hook record")
        verbose_name_plural = _("hook records")

    def __str__(self) -> str:
        return f"{self.stage} {self.outcome}"
