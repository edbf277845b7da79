from django.db import models
from django.utils.translation import gettext_lazy as _


class Setting(models.Model):
    """A value saved on the settings page, as the text that its option parses."""

    name = models.CharField(_("name"), max_length=100, primary_key=True)
    value = models.TextField(_("value"), blank=True)
    changed_at = models.DateTimeField(_("changed"), auto_now=True)

    class Meta:
        ordering = ["name"]
        verbose_name = _("saved setting")
        verbose_name_plural = _("saved settings")

    def __str__(self) -> str:
        return self.name


class Lease(models.Model):
    """The right of one process to run a background task until `expires_at`."""

    name = models.CharField(_("name"), max_length=100, primary_key=True)
    holder = models.CharField(_("holder"), max_length=100)
    expires_at = models.DateTimeField(_("expires"))

    class Meta:
        verbose_name = _("task lease")
        verbose_name_plural = _("task leases")

    def __str__(self) -> str:
        return self.name
