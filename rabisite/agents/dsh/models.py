from django.db import models
from django.utils.translation import gettext_lazy as _

from rabisite.sessions.models import Host

KEY = "dsh"


class BridgeManager(models.Manager["Bridge"]):
    def get_queryset(self) -> models.QuerySet["Bridge"]:
        return super().get_queryset().select_related("host__machine")


class Bridge(models.Model):
    """The plugin in one DSH."""

    class Objection(models.TextChoices):
        PROTOCOL = "protocol", _("The bridge is of another version. Run `rabisite install-bridge`, then restart DSH.")
        SECOND = "second", _("A second DSH with the same DSH_HOME tried to connect, and was refused.")
        MALFORMED = "malformed", _("The bridge sent a malformed message, and was disconnected.")
        TOO_LARGE = "too_large", _("The bridge sent an oversized message, and was disconnected.")

    host = models.OneToOneField(Host, models.CASCADE, primary_key=True, verbose_name=_("host"))
    token_digest = models.CharField(max_length=64, blank=True, editable=False)
    origins = models.TextField(_("addresses"), blank=True)  # separated by spaces
    version = models.CharField(_("bridge version"), max_length=100, blank=True)
    executable = models.TextField(_("program"), blank=True)
    # One run of the bridge, and how far its changes have been stored. Together they say what was missed.
    instance = models.CharField(max_length=100, blank=True, editable=False)
    cursor = models.BigIntegerField(default=0, editable=False)
    process = models.CharField(max_length=64, blank=True, editable=False)  # of the site, that it is connected to
    objection = models.CharField(_("last refusal"), max_length=20, choices=Objection, blank=True)

    objects = BridgeManager()

    class Meta:
        ordering = ["pk"]
        verbose_name = _("bridge")
        verbose_name_plural = _("bridges")

    def __str__(self) -> str:
        return str(self.host)
