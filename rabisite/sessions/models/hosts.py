"""Machines, and the agents on them."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from rabisite import manager
from rabisite.sessions import agents, allowances, programs
from rabisite.sessions.local.agent import LocalAgent


class Machine(models.Model):
    """A computer with agents, their files and repositories."""

    is_here = models.BooleanField(_("the site runs on it"), default=False)
    name = models.TextField(_("name"), blank=True)  # Of another machine. Empty if its token was not recorded.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["is_here", "name"], name="one_machine_a_name")]
        verbose_name = _("machine")
        verbose_name_plural = _("machines")

    def __str__(self) -> str:
        if self.is_here:
            return gettext("This machine")
        return self.name or gettext("Another machine")


class HostManager(models.Manager["Host"]):
    def get_queryset(self) -> models.QuerySet["Host"]:
        return super().get_queryset().select_related("machine")


class Host(models.Model):
    """An agent on a machine. It has one host for each of its config folders."""

    machine = models.ForeignKey(Machine, models.CASCADE, related_name="hosts", verbose_name=_("machine"))
    agent_type = models.CharField(_("kind"), max_length=20)  # `Agent.key`
    variant = models.TextField(blank=True, editable=False)  # which program, where one class serves several
    home = models.TextField(_("folder"), blank=True)  # Empty if it is not known.
    target = models.TextField(_("Manager"), blank=True)  # that relays its sessions
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    # rabisite was put into its folder. `Installed.edition` says what.
    is_installed = models.BooleanField(default=False, editable=False)
    edition = models.CharField(max_length=64, blank=True, editable=False)
    # Of an agent that has a connection.
    listed = models.BooleanField(_("sessions read"), default=False)
    connected_until = models.DateTimeField(null=True, editable=False)
    stored_allowance = models.JSONField(default=dict, editable=False)

    objects = HostManager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["machine", "agent_type", "variant", "home", "target"], name="one_host")
        ]
        verbose_name = _("host")
        verbose_name_plural = _("hosts")

    def __str__(self) -> str:
        return self.home or self.target or f"{self.agent_name} · {self.machine}"

    @staticmethod
    def targets_in_use() -> tuple[str, str]:
        """What another Manager than the present one relayed is out of use."""
        return "", manager.config.target().key

    @property
    def agent(self) -> agents.Agent:
        return agents.named(self.agent_type)

    @property
    def kind(self) -> str:
        return self.agent.kind_of(self.variant)

    @property
    def agent_name(self) -> str:
        if self.variant and isinstance(self.agent, LocalAgent) and (command := programs.find(self.agent, self.variant)):
            return command.name
        return self.agent.name_of(self.variant)

    @property
    def allowance(self) -> allowances.Allowance:
        return allowances.load(self.stored_allowance)

    @property
    def is_here(self) -> bool:
        return self.machine.is_here

    @property
    def is_connected(self) -> bool:
        if not self.agent.has_connection:  # Its sessions call in by themselves.
            return True
        return bool(self.connected_until and self.connected_until > timezone.now())
