"""Tokens, by reply and in sums. They outlive the transcripts that they were read from."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from rabisite.manager import wire
from rabisite.sessions.models.turns import Span


class Tokens(models.Model):
    """The four kinds do not overlap: `input_tokens` is what was neither read from a cache nor written to one."""

    input_tokens = models.BigIntegerField(_("Input"))
    output_tokens = models.BigIntegerField(_("Output"))
    cache_read_tokens = models.BigIntegerField(_("Cache read"))
    cache_write_tokens = models.BigIntegerField(_("Cache write"))
    cost = models.FloatField(_("Estimate"), null=True)  # In US dollars. None if the model has no known price.

    class Meta:
        abstract = True


class ModelReply(Tokens):
    """One answer of a model. Its key is what counts it once, however many rows and files repeat it."""

    key = models.BigIntegerField(primary_key=True)
    session_id = models.CharField(max_length=wire.ID_LIMIT, db_index=True)
    at = models.BigIntegerField()  # milliseconds since 1970
    model = models.TextField()
    is_a_subagents = models.BooleanField()

    class Meta:
        verbose_name = _("counted reply")
        verbose_name_plural = _("counted replies")

    def __str__(self) -> str:
        return f"{self.session_id} · {self.model}"


class Spending(Tokens):
    """The sum of one session's replies by one model, on one day and in one span. Every answer is read from these."""

    session_id = models.CharField(max_length=wire.ID_LIMIT, db_index=True)
    repository = models.TextField(blank=True)
    day = models.DateField(db_index=True)
    model = models.TextField()
    span = models.ForeignKey(Span, models.SET_NULL, null=True, related_name="spending")

    class Meta:
        verbose_name = _("token sum")
        verbose_name_plural = _("token sums")

    def __str__(self) -> str:
        return f"{self.session_id} · {self.day}"


class Bookmark(models.Model):
    """How far a transcript has been counted."""

    name = models.TextField(primary_key=True)  # A file's path, or the id of a log that a host reads out.
    version = models.TextField()  # The file's size and time. While that is the same, there is nothing new.
    position = models.BigIntegerField()
    state = models.TextField(blank=True)  # What its reader must remember of the part before.

    class Meta:
        verbose_name = _("counted transcript")
        verbose_name_plural = _("counted transcripts")

    def __str__(self) -> str:
        return self.name
