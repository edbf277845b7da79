"""The record of something that is sent at most once: feedback to a Manager, or a message to a session."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from django.db import models, transaction
from django.utils.translation import gettext_lazy as _

SENDING, UNCERTAIN = "sending", "uncertain"


class Send(models.Model):
    """Every change is a conditional update of one attempt, so a sender that wakes up late changes nothing."""

    state = models.CharField(_("state"), max_length=10)
    attempt = models.IntegerField(_("attempts"), default=1)
    started_at = models.DateTimeField(_("started"))
    # A sender that has not settled the row by then has died.
    deadline = models.DateTimeField(editable=False)

    class Meta:
        abstract = True

    def is_uncertain(self, now: datetime) -> bool:
        return self.state == UNCERTAIN or (self.state == SENDING and self.deadline < now)

    def begin(self, only_from: Collection[str], now: datetime, budget: timedelta, **fields: Any) -> bool:
        """Take the right to the next attempt. Of several senders, one gets it."""
        return self.move(SENDING, only_from, attempt=self.attempt + 1, started_at=now, deadline=now + budget, **fields)

    @transaction.atomic
    def move(self, state: str, only_from: Collection[str], **fields: Any) -> bool:
        """Change the state, if the row is still at this attempt and in one of the states `only_from`."""
        rows = type(self)._default_manager.filter(pk=self.pk, attempt=self.attempt, state__in=only_from)
        if not rows.update(state=state, **fields):
            return False
        self.refresh_from_db()
        self.announce()
        return True

    def announce(self) -> None:
        """Tell whoever shows this record. It runs in the transaction of the change."""
        raise NotImplementedError
