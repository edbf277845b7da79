from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from rabisite.access.roles import Role


class SignInLink(models.Model):
    """A link that signs a user, or else the owner, in once. Only a digest of its token is kept."""

    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, verbose_name=_("who"))
    expires_at = models.DateTimeField(_("expires"))

    class Meta:
        verbose_name = _("unused sign-in link")
        verbose_name_plural = _("unused sign-in links")

    def __str__(self) -> str:
        return f"{self.created_at:%Y-%m-%d %H:%M}"


class Token(models.Model):
    """What a program signs in with. Deleting it revokes it."""

    name = models.CharField(_("name"), max_length=100, unique=True)
    role = models.IntegerField(_("role"), choices=Role, default=Role.OPERATOR)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    # Of the agent's token that this one was traded for. The two share a name, and are revoked together.
    agent_digest = models.CharField(max_length=64, blank=True, default="", editable=False)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)

    class Meta:
        verbose_name = _("token")
        verbose_name_plural = _("tokens")

    def __str__(self) -> str:
        return self.name


class Act(models.Model):
    """Who decided on a request or changed rules. It is written together with what it records."""

    class Kind(models.TextChoices):
        ANSWER = "answer", _("Answered a request")
        COMMENT = "comment", _("Commented")
        RULES = "rules", _("Changed rules")
        RULES_DELETED = "rules_deleted", _("Deleted rules")
        STOPPED = "stopped", _("Stopped all rules")
        RESUMED = "resumed", _("Resumed the rules")

    at = models.DateTimeField(_("time"), default=timezone.now, db_index=True)
    who = models.CharField(_("who"), max_length=200)
    kind = models.CharField(_("kind"), max_length=20, choices=Kind)
    subject = models.TextField(_("subject"), blank=True)
    feedback_id = models.CharField(_("feedback id"), max_length=300, blank=True, db_index=True)
    detail = models.TextField(_("detail"), blank=True)

    class Meta:
        ordering = ["-pk"]
        verbose_name = _("audit record")
        verbose_name_plural = _("audit records")

    def __str__(self) -> str:
        return f"{self.who}: {self.kind}"


class PushSubscription(models.Model):
    """Where a signed-in browser takes Web Push. Signing it out ends that."""

    session = models.OneToOneField("sessions.Session", models.CASCADE, editable=False)
    # The browser's address and keys. Whoever has them can notify it, so no page shows them.
    endpoint = models.TextField(editable=False)
    keys = models.JSONField(editable=False)
    language = models.CharField(max_length=10, editable=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    # The last push, and why it failed if it did.
    tried_at = models.DateTimeField(null=True, editable=False)
    problem = models.CharField(max_length=100, blank=True, editable=False)

    class Meta:
        verbose_name = _("push subscription")
        verbose_name_plural = _("push subscriptions")

    def __str__(self) -> str:
        return f"{self.created_at:%Y-%m-%d %H:%M}"
