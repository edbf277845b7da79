"""What the built-in Manager owns. This is the only copy, not a cache."""

import uuid

from django.core.validators import RegexValidator
from django.db import models
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from plans.models import PlanKey
from rabisite.manager import wire

SOURCE = "builtin"  # what the site calls this Manager in its own records
ID_PATTERN = r"^\w[\w.:-]*\Z"

is_id = RegexValidator(ID_PATTERN, _("Use letters, digits and - _ . : only, without spaces."))
is_colour = RegexValidator(r"^#[0-9a-fA-F]{6}\Z", _("Use a colour of the form #16a34a."))


class Priority(models.IntegerChoices):
    HIGHEST = 0, _("Highest")
    HIGH = 1, _("High")
    MEDIUM = 2, _("Medium")
    LOW = 3, _("Low")
    UNSET = 4, _("Not set")


class StatusRole(models.TextChoices):
    """What a status means to the rules, whatever a persona calls it."""

    ANALYSIS = "analysis", _("Analysis")
    INFORMATION = "informationNeeded", _("Needs information")
    APPROVAL = "approval", _("Waits for approval")
    APPROVED = "approved", _("Just approved")
    EXECUTION = "execution", _("Execution")
    PACKAGE = "waitingPackage", _("Waits for a package")
    QA = "waitingQa", _("Waits for QA")
    DISCUSSION = "discussion", _("Waits for a discussion")
    PAUSED = "paused", _("Paused")
    COMPLETED = "completed", _("Completed")
    CLOSED = "closed", _("Closed")


class Identity(models.Model):
    """The one row that names this Manager. Every process of the site is the same instance."""

    guid = models.UUIDField(default=uuid.uuid4, editable=False)

    class Meta:
        verbose_name = verbose_name_plural = _("identity")

    def __str__(self) -> str:
        return str(self.guid)


class Persona(models.Model):
    role_id = models.CharField(_("persona id"), max_length=100, unique=True, validators=[is_id])
    name = models.CharField(_("name"), max_length=200)
    description = models.TextField(_("description"), blank=True)
    is_sample = models.BooleanField(_("sample"), default=False, editable=False)

    class Meta:
        ordering = ["pk"]
        verbose_name = _("persona")
        verbose_name_plural = _("personas")

    def __str__(self) -> str:
        return self.name


class Route(models.Model):
    persona = models.ForeignKey(Persona, models.CASCADE, related_name="routes", verbose_name=_("persona"))
    route_id = models.CharField(_("route id"), max_length=120, unique=True, validators=[is_id])
    workspace = models.CharField(
        _("workspace"),
        max_length=1000,
        blank=True,
        help_text=_("The full path of the folder that its agents work in."),
    )
    enabled = models.BooleanField(_("enabled"), default=True)

    class Meta:
        ordering = ["pk"]
        verbose_name = _("route")
        verbose_name_plural = _("routes")

    def __str__(self) -> str:
        return self.route_id


class SessionBinding(models.Model):
    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT, unique=True)
    persona = models.ForeignKey(Persona, models.CASCADE, related_name="sessions", verbose_name=_("persona"))
    workspace = models.CharField(_("workspace"), max_length=1000, blank=True)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)
    updated_at = models.DateTimeField(_("updated"), auto_now=True)

    class Meta:
        verbose_name = _("persona binding")
        verbose_name_plural = _("persona bindings")

    def __str__(self) -> str:
        return self.session_id


class Skill(models.Model):
    """Instructions that the agents in a persona's workspaces can load."""

    persona = models.ForeignKey(Persona, models.CASCADE, related_name="skills", verbose_name=_("persona"))
    skill_id = models.CharField(
        _("skill id"),
        max_length=100,
        validators=[is_id],
        help_text=_("Hosts list it as rabi-persona-id, keeping only a to z and digits."),
    )
    title = models.CharField(_("title"), max_length=200)
    summary = models.CharField(
        _("summary"), max_length=500, help_text=_("An agent decides by this whether to load it.")
    )
    keywords = models.CharField(_("Tags"), max_length=500, blank=True)
    content = models.TextField(_("text"), max_length=100_000)
    is_active = models.BooleanField(_("enabled"), default=True)
    updated_at = models.DateTimeField(_("updated"), auto_now=True)

    class Meta:
        ordering = ["persona_id", "skill_id"]
        constraints = [models.UniqueConstraint(fields=["persona", "skill_id"], name="one_skill_id")]
        verbose_name = _("skill")
        verbose_name_plural = _("skills")

    def __str__(self) -> str:
        return self.title


class Status(models.Model):
    persona = models.ForeignKey(Persona, models.CASCADE, related_name="statuses", verbose_name=_("persona"))
    key = models.CharField(_("key"), max_length=50)
    role = models.CharField(_("meaning"), max_length=20, choices=StatusRole)
    label = models.CharField(_("Chinese label"), max_length=50)
    label_en = models.CharField(_("English label"), max_length=50)
    description = models.TextField(_("Chinese description"), blank=True)
    description_en = models.TextField(_("English description"), blank=True)
    order = models.PositiveSmallIntegerField(_("order"), default=50)
    accent = models.CharField(_("accent"), max_length=7, validators=[is_colour], default="#8795a1")
    background = models.CharField(_("background"), max_length=7, validators=[is_colour], default="#eef1f4")
    foreground = models.CharField(_("text colour"), max_length=7, validators=[is_colour], default="#52606d")

    class Meta:
        ordering = ["persona_id", "order", "pk"]
        constraints = [models.UniqueConstraint(fields=["persona", "key"], name="one_status_key")]
        verbose_name = _("status")
        verbose_name_plural = _("statuses")

    def __str__(self) -> str:
        return self.label_en if get_language() == "en" else self.label


class Plan(models.Model):
    persona = models.ForeignKey(Persona, models.CASCADE, related_name="plans", verbose_name=_("persona"))
    plan_id = models.CharField(_("plan id"), max_length=120, validators=[is_id])
    status = models.ForeignKey(Status, models.RESTRICT, related_name="plans", verbose_name=_("status"))
    # A `documents.Document`: the plan as agents write it. The columns beside it serve lists.
    document = models.TextField()
    title = models.TextField(_("title"))
    archived = models.BooleanField(_("archived"), default=False)
    importance = models.PositiveSmallIntegerField(_("importance"), choices=Priority, default=Priority.UNSET)
    urgency = models.PositiveSmallIntegerField(_("urgency"), choices=Priority, default=Priority.UNSET)
    tags = models.TextField(blank=True)  # lower case, each between line breaks
    searchable = models.TextField(blank=True)
    # New with every change of the plan or its feedback. It is the ETag.
    revision = models.UUIDField(default=uuid.uuid4)
    updated_at = models.DateTimeField(_("updated"))

    class Meta:
        constraints = [models.UniqueConstraint(fields=["persona", "plan_id"], name="one_plan_id")]
        indexes = [
            models.Index(fields=["persona", "-updated_at", "plan_id", "status"], name="plans_by_time"),
            models.Index(fields=["persona", "status", "-updated_at", "plan_id"], name="plans_by_status"),
            models.Index(fields=["persona", "status", "archived"], name="plans_to_count"),
        ]
        verbose_name = _("plan")
        verbose_name_plural = _("plans")

    def __str__(self) -> str:
        return self.title

    @property
    def key(self) -> PlanKey:
        return PlanKey(SOURCE, self.persona.role_id, self.plan_id)

    @property
    def etag(self) -> str:
        return f'"{self.revision.hex}"'


class Feedback(models.Model):
    plan = models.ForeignKey(Plan, models.CASCADE, related_name="feedback", verbose_name=_("plan"))
    feedback_id = models.CharField(_("feedback id"), max_length=220)
    kind = models.CharField(_("kind"), max_length=30)
    author = models.CharField(_("author"), max_length=10)
    source = models.CharField(_("source"), max_length=30)
    text = models.TextField(_("text"))
    step_id = models.CharField(_("step id"), max_length=120, blank=True)
    step_title = models.TextField(_("step"), blank=True)
    form_data = models.JSONField(null=True, blank=True)
    attachments = models.JSONField(_("attachments"), default=list, blank=True)
    created_at = models.DateTimeField(_("created"))
    updated_at = models.DateTimeField(_("updated"), null=True)  # Null until its delivery has changed.

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["plan", "feedback_id"], name="one_feedback_id")]
        verbose_name = verbose_name_plural = _("feedback")

    def __str__(self) -> str:
        return self.feedback_id


class File(models.Model):
    """The bytes of an attachment of a plan, or of its feedback."""

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="files", verbose_name=_("plan"))
    feedback = models.ForeignKey(Feedback, models.CASCADE, null=True, blank=True, verbose_name=_("feedback"))
    attachment_id = models.CharField(_("attachment id"), max_length=120)
    name = models.CharField(_("name"), max_length=200)
    mime_type = models.CharField(_("type"), max_length=160)
    content = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["plan", "attachment_id"], name="one_attachment_id")]
        verbose_name = _("attachment")
        verbose_name_plural = _("attachments")

    def __str__(self) -> str:
        return self.name


class HistoryRecord(models.Model):
    """The plan's document after a change. The one before it is the previous record's."""

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="history", verbose_name=_("plan"))
    kind = models.CharField(_("kind"), max_length=10)
    document = models.TextField()
    recorded_at = models.DateTimeField(_("recorded"))

    class Meta:
        ordering = ["pk"]
        verbose_name = _("history record")
        verbose_name_plural = _("history records")

    def __str__(self) -> str:
        return f"{self.kind} {self.recorded_at:%Y-%m-%d %H:%M}"


class StoredReply(models.Model):
    """The answer to a write, kept so that the same `Idempotency-Key` gets it again and changes nothing."""

    key = models.CharField(_("key"), max_length=200)
    path = models.TextField(_("path"))
    persona = models.ForeignKey(Persona, models.CASCADE, verbose_name=_("persona"))
    request_digest = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField(_("status"))
    etag = models.CharField(max_length=40)
    body = models.TextField()
    created_at = models.DateTimeField(_("created"), auto_now_add=True, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["persona", "key"], name="one_idempotency_key")]
        verbose_name = _("stored reply")
        verbose_name_plural = _("stored replies")

    def __str__(self) -> str:
        return self.key


class Event(models.Model):
    """Written with the change that it announces, so that a change made by any process reaches the stream."""

    name = models.CharField(_("name"), max_length=50)
    data = models.JSONField(_("data"))
    created_at = models.DateTimeField(_("created"), auto_now_add=True, db_index=True)

    class Meta:
        verbose_name = _("event")
        verbose_name_plural = _("events")

    def __str__(self) -> str:
        return self.name
