"""The archive queue. It is the only copy, and names plans by id, so emptying the cache loses none of it."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, Self

from django.db import models, transaction
from django.db.models import Count, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from plans import topics
from plans.models.base import PlanKey, Sourced
from rabisite.manager import wire
from rabisite.runtime import live


class ArchiveItemQuerySet(models.QuerySet["ArchiveItem"]):
    def open(self) -> Self:
        return self.filter(state__in=ArchiveItem.OPEN)

    def needing_a_person(self) -> Self:
        return self.filter(state__in=(State.STUCK, State.UNCERTAIN)).exclude(obstacle="")

    def for_panel(self, key: PlanKey, session_id: str) -> Self:
        """The plan's changed files and open items, and what its session has left unassigned."""
        of_plan = Q(role_id=key.role_id, plan_id=key.plan_id)
        worth_showing = Q(kind=ArchiveItem.Kind.CHANGES) | Q(state__in=ArchiveItem.OPEN)
        unassigned = Q(session_id=session_id, state=State.UNASSIGNED, needs_choice=True)
        return self.filter(of_plan & worth_showing | unassigned, source=key.source).exclude(state=State.DISMISSED)

    def unassigned_counts(self, source: str, session_ids: Collection[str]) -> dict[str, int]:
        rows = self.filter(source=source, state=State.UNASSIGNED, needs_choice=True, session_id__in=session_ids)
        return dict(rows.order_by().values_list("session_id").annotate(Count("pk")))

    @transaction.atomic
    def enqueue(self, items: Sequence["ArchiveItem"]) -> None:
        """An item that is already known, in whatever state, is left as it is."""
        ArchiveItem.objects.bulk_create(items, ignore_conflicts=True)
        for item in items:
            item.announce()

    def assign(self, key: PlanKey, step_id: str = "") -> None:
        unassigned = self.filter(state=State.UNASSIGNED)
        unassigned.change(state=State.WAITING, role_id=key.role_id, plan_id=key.plan_id, step_id=step_id)

    def retry(self) -> None:
        """A person says to try again. The plan is read first, so what did arrive is still not uploaded twice."""
        self.open().exclude(obstacle="").change(state=State.WAITING, obstacle="", detail="", refusals=0, due_at=None)

    def dismiss(self) -> None:
        self.open().change(state=State.DISMISSED)

    @transaction.atomic
    def change(self, **values: Any) -> int:
        """Like `update`, but the pages that show the items, before or after, are told."""
        before: list[Any] = list(self)
        rows = ArchiveItem.objects.filter(pk__in=[item.pk for item in before])
        rows.update(**values)
        if values.keys() != {"due_at"}:
            for item in [*before, *rows]:
                item.announce()
        return len(before)


class ArchiveItem(Sourced):
    class Kind(models.TextChoices):
        ATTACHMENT = "attachment", _("Attachment")
        CHANGES = "changes", _("Changed files")

    class State(models.TextChoices):
        UNASSIGNED = "unassigned", _("Awaits a plan")
        WAITING = "waiting", _("Waiting")
        # Committed before the upload, so that a crash leaves it here too.
        UNCERTAIN = "uncertain", _("Uncertain")
        STUCK = "stuck", _("Stuck")
        DONE = "done", _("Done")
        KEPT = "kept", _("Kept in rabisite only")
        DISMISSED = "dismissed", _("Dismissed")

    class Obstacle(models.TextChoices):
        TOO_MANY = "too_many", _("The plan already has 8 attachments, which is the limit.")
        NO_ROOM = "no_room", _("The plan's attachments would be over 25 MiB, which is the limit.")
        TOO_LARGE = "too_large", _("The file is larger than the limit for archiving.")
        NO_PLAN = "no_plan", _("The plan is gone.")
        NO_FILE = "no_file", _("The file could not be read from the agent.")
        REFUSED = "refused", _("It was refused.")
        UNCONFIRMED = "unconfirmed", _("The upload may or may not have arrived, and the plan does not show it.")

    OPEN = (State.UNASSIGNED, State.WAITING, State.UNCERTAIN, State.STUCK)

    item_id = models.CharField(_("id"), max_length=100, unique=True)
    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT)
    kind = models.CharField(_("kind"), max_length=10, choices=Kind)
    role_id = models.CharField(_("persona id"), max_length=wire.ID_LIMIT, blank=True)
    plan_id = models.CharField(_("plan id"), max_length=wire.ID_LIMIT, blank=True)
    step_id = models.CharField(_("step id"), max_length=wire.ID_LIMIT, blank=True)
    # An attachment's bytes stay with the host, at this event of the session and this place in it.
    seq = models.BigIntegerField(default=-1, editable=False)
    index = models.IntegerField(default=0, editable=False)
    name = models.TextField(_("name"), blank=True)
    mime_type = models.TextField(_("type"), blank=True)
    size = models.BigIntegerField(_("size"), default=0)
    sha256 = models.CharField(max_length=64, blank=True, editable=False)
    resources = models.TextField(_("Changed files"), default="[]")
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.WAITING)
    # Its session had several plans, so a person or the agent must choose one.
    needs_choice = models.BooleanField(default=False, editable=False)
    obstacle = models.CharField(_("cause"), max_length=20, choices=Obstacle, blank=True)
    detail = models.TextField(_("detail"), blank=True)
    refusals = models.IntegerField(default=0, editable=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    due_at = models.DateTimeField(null=True, editable=False)

    objects = ArchiveItemQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["state", "source"]), models.Index(fields=["source", "role_id", "plan_id"])]
        verbose_name = _("archived resource")
        verbose_name_plural = _("archived resources")

    def __str__(self) -> str:
        return self.label

    @property
    def key(self) -> PlanKey:
        return PlanKey(self.source, self.role_id, self.plan_id)

    @cached_property
    def changes(self) -> list[wire.Resource]:
        return wire.load(self.resources, list[wire.Resource])

    @property
    def label(self) -> str:
        return self.name or ", ".join(each.path for each in self.changes)

    @property
    def reason(self) -> str:
        said = str(self.Obstacle(self.obstacle).label) if self.obstacle else ""
        return " ".join(filter(None, [said, self.detail]))

    def announce(self) -> None:
        # The session's notice reaches its panel, the home page and its agent's context.
        of_session, of_plan = topics.session(self.session_id), topics.detail(self.role_id, self.plan_id)
        live.publish_on_commit([topics.ARCHIVE_DUE, of_session, of_plan])


State = ArchiveItem.State


class ArchiveSession(models.Model):
    """How far a session's log has been looked through, and where its agent has said that its files belong."""

    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT, unique=True)
    seq = models.BigIntegerField(_("last event"), default=-1)
    source = models.CharField(_("source"), max_length=400, blank=True)
    role_id = models.CharField(_("persona id"), max_length=wire.ID_LIMIT, blank=True)
    plan_id = models.CharField(_("plan id"), max_length=wire.ID_LIMIT, blank=True)
    step_id = models.CharField(_("step id"), max_length=wire.ID_LIMIT, blank=True)

    class Meta:
        verbose_name = _("selected step")
        verbose_name_plural = _("selected steps")

    def __str__(self) -> str:
        return self.session_id
