"""What happened to a plan: its feedback and its history."""

from datetime import datetime
from typing import Any

from rabisite.manager.decoding import moment
from rabisite.manager.wire.base import Id, Wire
from rabisite.manager.wire.plan import Attachment, Plan


class Feedback(Wire, frozen=True):
    id: Id
    kind: str = ""
    author: str = ""
    source: str = ""
    text: str = ""
    step_id: str = ""
    step_title: str = ""
    gateway_id: str = ""
    form_data: dict[str, Any] | None = None
    attachments: tuple[Attachment, ...] = ()
    created_at: str = ""
    updated_at: str = ""
    delivery_status: str = ""  # record_only, pending, delivered or failed
    delivery_message: str = ""

    @property
    def created(self) -> datetime | None:
        return moment(self.created_at)


class HistoryRecord(Wire, frozen=True):
    kind: str = ""
    recorded_at: str = ""
    before: Plan | None = None
    after: Plan | None = None
