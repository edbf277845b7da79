"""Which Manager the site uses, and how long it waits for it."""

from django.utils.translation import gettext_lazy as _

from rabisite.manager import discovery
from rabisite.manager.client import Budgets, Target
from rabisite.runtime import address, cleaning, options
from rabisite.runtime.models import Setting
from rabisite.runtime.options import Between, OneOf, Option

KINDS = {
    "builtin": _("The built-in Manager"),
    "host": _("Rabi, found through its Host program"),
    "address": _("Rabi, at a fixed address"),
}

KIND = Option("manager", "builtin", OneOf(KINDS), _("Where plans live"), owner_only=True)
URL = Option(
    "manager_url",
    "",
    cleaning.origin,
    _("Manager address"),
    _("RabiRoute 0.2.0 listens on http://127.0.0.1:8790."),
    owner_only=True,
)
EXECUTABLE = Option(
    "host_executable",
    "",
    cleaning.path,
    _("Host program"),
    _("Leave it empty for Rabi's usual place on Windows."),
    owner_only=True,
)
OPERATION = Option(
    "request_timeout_ms",
    60_000,
    Between(1000, 120_000),
    _("One operation (ms)"),
    _("From finding the Manager to the last check after a write."),
)
READ = Option("read_timeout_ms", 12_000, Between(100, 120_000), _("One read (ms)"))
HOST = Option("host_timeout_ms", 3000, Between(100, 30_000), _("The Host's status (ms)"))

options.register(
    options.Section("connection", _("Manager"), [KIND, URL, EXECUTABLE], order=10, is_for_rabi_or_dsh=True)
)
options.register(
    options.Section("budgets", _("Time budgets"), [OPERATION, READ, HOST], order=20, is_for_rabi_or_dsh=True)
)


def kind_in_force() -> str | None:
    """The kind that a flag or the environment chose. An address or program given there implies its kind."""
    if URL.overridden:
        return "address"
    if EXECUTABLE.overridden:
        return "host"
    return KIND.get() if KIND.overridden else None


def target_for(kind: str, url: str, executable: str) -> Target:
    if kind == "address":
        return Target("address", url)
    if kind == "host":
        return Target("host", executable)
    return Target("builtin", address.own())


def target() -> Target:
    return target_for(kind_in_force() or KIND.get(), URL.get(), EXECUTABLE.get())


def budgets() -> Budgets:
    return Budgets(OPERATION.get() / 1000, READ.get() / 1000, HOST.get() / 1000)


def choose_on_first_start() -> None:
    """Stored once, so that installing or removing Rabi later never moves the site to another Manager."""
    if not Setting.objects.filter(name=KIND.name).exists():
        found = discovery.default_executable()
        options.save({KIND.name: "host", EXECUTABLE.name: str(found)} if found else {KIND.name: "builtin"})
