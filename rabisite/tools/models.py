from django.db import models
from django.utils.translation import gettext_lazy as _

from rabisite.manager import wire
from rabisite.sessions.models import Session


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


class RequiredPersona(models.Model):
    """A session of DSH that works only while the Manager confirms this persona for it."""

    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT, unique=True)
    role_id = models.CharField(_("persona"), max_length=wire.ID_LIMIT)
    may_talk_offline = models.BooleanField(
        _("may talk while the Manager is away"),
        default=False,
        help_text=_("It is given the last context that the Manager confirmed, for a day. Its tools are denied."),
    )
    # What the Manager last gave the session at its start, and a hash of the Manager, persona and folder of that.
    context = models.TextField(blank=True, editable=False)
    context_key = models.CharField(max_length=64, blank=True, editable=False)
    confirmed_at = models.DateTimeField(_("context confirmed"), null=True, editable=False)

    class Meta:
        verbose_name = _("required persona")
        verbose_name_plural = _("required personas")

    def __str__(self) -> str:
        return f"{self.session_id}: {self.role_id}"


class Briefing(models.Model):
    """What a session's model was last told of its plans."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True)
    context_key = models.CharField(max_length=64, blank=True)  # of the plan context in a hook's answer
    shown_steps = models.JSONField(default=dict)  # By plan: the steps as the tools last numbered them.

    class Meta:
        verbose_name = _("briefing")
        verbose_name_plural = _("briefings")

    def __str__(self) -> str:
        return str(self.session)
