from django.db import models
from django.utils.translation import gettext_lazy as _


class SignInLink(models.Model):
    """A link that signs the owner in once. Only a digest of its token is kept."""

    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)
    expires_at = models.DateTimeField(_("expires"))

    class Meta:
        verbose_name = _("unused sign-in link")
        verbose_name_plural = _("unused sign-in links")

    def __str__(self) -> str:
        return f"{self.created_at:%Y-%m-%d %H:%M}"
