from django.utils.translation import gettext_lazy as _

from rabisite.runtime import options
from rabisite.runtime.options import Between, Option, switch

ENABLED = Option("plan_resources_enabled", True, switch, _("Put a session's attachments and changed files on its plan"))
NEEDS_STEP = Option(
    "plan_resources_require_step",
    False,
    switch,
    _("Block other tools until the agent has selected a step"),
)
BUDGET = Option("plan_resources_timeout_ms", 12_000, Between(1000, 120_000), _("One upload (ms)"))
RETRY = Option("plan_resources_retry_ms", 30_000, Between(100, 3_600_000), _("Try again after (ms)"))
FILE_MIB = Option("plan_resources_max_file_mib", 10, Between(1, 10), _("Largest file (MiB)"))

options.register(
    options.Section(
        "archive",
        _("Resource archiving"),
        [ENABLED, NEEDS_STEP, BUDGET, RETRY, FILE_MIB],
        order=17,
        is_for_rabi_or_dsh=True,
    )
)
