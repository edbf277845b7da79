from django.utils.translation import gettext_lazy as _

from rabisite.runtime import options
from rabisite.runtime.options import Between, Option
from rabisite.sessions import programs

SESSIONS = Option(
    "sessions_per_repository",
    2,
    Between(1, 50),
    _("Sessions at once in a repository"),
    _("Further tasks wait in the queue."),
    owner_only=True,
)

options.register(options.Section("tasks", _("Tasks"), [SESSIONS, *programs.options()], order=14))
