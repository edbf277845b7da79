"""What a card says. The host, the panel, the home page and the command all draw from this.

Only the owner's quotes the conversation, or names the files that were changed.
"""

from datetime import datetime
from functools import partial

from django.utils.translation import gettext as _
from msgspec.structs import replace

from rabisite.access import audience
from rabisite.manager import key_of, wire
from rabisite.runtime.preferences import chosen, in_both
from rabisite.sessions.models import Session
from recap import config, digests, sidecars
from recap.changes import Change, still_true
from recap.models import Sidecar

Both = dict[str, str]


class Fact(wire.Wire, frozen=True):
    label: Both
    text: Both


class RecapCard(wire.Wire, frozen=True, omit_defaults=False):
    key: str
    kind: str  # recap, digest or writing
    title: Both
    at: datetime | None = None
    text: str = ""
    facts: tuple[Fact, ...] = ()
    changes: tuple[Change, ...] = ()
    note: Both | None = None
    spoken: Both | None = None  # what a speaker reads

    @property
    def body(self) -> list[str]:
        lines = [self.text] if self.text else [f"{chosen(each.label)}: {chosen(each.text)}" for each in self.facts]
        return lines + [f"- {chosen(each['text'])}" for each in self.changes]

    @property
    def plain(self) -> str:
        title, note = [] if self.text else [chosen(self.title)], [chosen(self.note)] if self.note else []
        return "\n".join([*title, *self.body, *note])


def shown(session: Session) -> RecapCard | None:
    """The card that the session has now. A digest that nobody asked for needs something to report."""
    sidecar = sidecars.current(session)
    if sidecar and sidecar.is_asked and sidecar.is_being_written:
        return RecapCard(
            key_of(sidecar.writing_until), "writing", in_both(lambda: _("Writing a recap…")), text=sidecar.text
        )
    if sidecar is None or sidecar.dismissed == sidecar.key:
        return None
    is_wanted = sidecar.text or sidecar.fault or (sidecar.changes and config.ENABLED.get())
    card = of(sidecar) if is_wanted else None
    return card if card and (card.body or card.note) else None


def under_a_conversation(session: Session) -> RecapCard | None:
    """Without what that page shows anyway: the last words, a request that waits, and a failure."""
    card = shown(session)
    if card is None or card.kind == "writing":
        return card
    drawn = {"question", "approval", "failure"} if session.has_failed else {"question", "approval"}
    if card.kind == "digest":
        card = replace(card, title=in_both(lambda: _("While you were away")), facts=())
    card = _with_changes(card, tuple(each for each in card.changes if each["kind"] not in drawn))
    return card if card.body or card.note else None


def of(sidecar: Sidecar) -> RecapCard:
    return _with_changes(_written(sidecar), still_true(sidecar.session_id, sidecar.changes))


def _with_changes(card: RecapCard, changes: tuple[Change, ...]) -> RecapCard:
    if not audience.is_owner():
        changes = tuple(each for each in changes if each["kind"] != "files")
    card = replace(card, changes=changes)
    return replace(card, spoken=in_both(lambda: "\n\n".join(card.body)))


def _written(sidecar: Sidecar) -> RecapCard:
    note = in_both(partial(_note, sidecar)) if sidecar.fault else None
    if sidecar.text:
        return RecapCard(sidecar.key, "recap", in_both(lambda: _("Recap")), sidecar.at, sidecar.text, note=note)
    facts = []
    if audience.is_owner():
        facts.append(Fact(in_both(lambda: _("Last request")), in_both(lambda: sidecar.request)))
        facts.append(Fact(in_both(lambda: _("Last reply")), in_both(lambda: sidecar.reply)))
    facts.append(Fact(in_both(lambda: _("Plan")), in_both(partial(digests.plan_line, sidecar.session_id))))
    title = in_both(lambda: _("Digest, not written by a model"))
    return RecapCard(sidecar.key, "digest", title, facts=tuple(each for each in facts if each.text["en"]), note=note)


def _note(sidecar: Sidecar) -> str:
    lead = _("No new recap: %(reason)s") if sidecar.text else _("No recap: %(reason)s")
    return lead % {"reason": sidecar.failure}
