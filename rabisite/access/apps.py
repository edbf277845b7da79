from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class AccessConfig(AppConfig):
    name = "rabisite.access"
    verbose_name = _("Access")

    def ready(self) -> None:
        from django.contrib.auth.signals import user_logged_in

        from rabisite.access import checks, devices, policy  # noqa: F401 - The checks register themselves.
        from rabisite.access.retention import expired
        from rabisite.runtime import options, retention

        options.register(
            options.Section("embedding", _("Embedding"), [policy.FRAME_ORIGINS], order=40, is_for_rabi_or_dsh=True)
        )
        retention.register(expired)
        user_logged_in.connect(devices.note_sign_in)
