"""An envelope as the host's chat and the session page both draw it."""

from django.utils import timezone, translation
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from rabisite.host import envelopes
from rabisite.host.dsh.link import BridgeLink
from rabisite.host.models import Message
from rabisite.manager import wire
from rabisite.runtime import preferences


class CardCall(wire.Wire, frozen=True):
    text: str
    language: str = ""


class MessageCard(wire.Wire, frozen=True, omit_defaults=False):
    kind: str
    label: str
    name: str
    detail: str
    body: str
    is_folded: bool
    # Set only where there is an agent to locate.
    adapter: str = ""
    session_id: str = ""


def card(text: str) -> MessageCard | None:
    envelope = envelopes.parse(text)
    if envelope is None and (plain := envelopes.parse_plain(text)) and plain.kind == "plan":
        return MessageCard("plan", _("Plan"), plain.headline, "", plain.body, is_folded=True)
    if envelope is None:
        return None
    fields, kind, body = envelope.fields, envelope.kind, envelope.body
    if kind == "plan":
        return MessageCard(kind, _("Plan"), fields["planName"], fields["planId"], body, is_folded=True)
    if kind == "system":
        return MessageCard(kind, _("System"), fields["eventName"], fields["eventType"], body, is_folded=True)
    if kind == "message_adapter":
        sender = fields.get("senderName") or fields.get("senderId", "")
        where = " · ".join(filter(None, [fields["messageAdapter"], fields.get("sessionName")]))
        return MessageCard(kind, _("Chat"), sender, where, body, is_folded=False)
    adapter, is_hook = fields["agentAdapter"], kind == "agent_hook"
    label = _("Agent's hook") if is_hook else _("Agent")
    return MessageCard(kind, label, fields["sessionName"], adapter, body, is_hook, adapter.lower(), fields["sessionId"])


def headline(message: Message) -> dict[str, str]:
    """The line that stands for a message in the host's queue, in each language."""
    sender = message.sender
    name = sender.get("planName") or sender.get("sessionName") or sender.get("eventName", "")
    values = {"name": Truncator(" ".join(name.split())).chars(60, truncate="…")}

    def text() -> str:
        if message.kind == Message.Kind.REPLY:
            return _("Your reply")
        if message.kind == Message.Kind.DECISION:
            return _("Your decision on the plan “%(name)s”") % values
        if message.kind == Message.Kind.ANSWER:
            return _("Your answer about the plan “%(name)s”") % values
        if message.kind == Message.Kind.COMMENT:
            return _("Your comment on the plan “%(name)s”") % values
        if sender.get("type") == "plan":
            return _("A prompt about the plan “%(name)s”") % values
        return _("A message from “%(name)s”") % values

    return preferences.in_both(text)


def headline_for_its_writer(message: Message) -> str:
    with translation.override(message.language or preferences.language_in(message.body)):
        return preferences.chosen(headline(message))


def for_a_terminal(message: Message) -> str:
    """The whole text. Another agent's message keeps Rabi's envelope, which tells the model whom to answer."""
    if message.kind == Message.Kind.REPLY:
        return envelopes.write_plain("", message.body, message.delivery_id)
    if message.sender.get("type") == "plan":
        return envelopes.write_plain(headline_for_its_writer(message), message.body, message.delivery_id)
    return envelopes.write(message.sender, message.body, message.delivery_id, timezone.now())


async def for_host(link: BridgeLink, asked: CardCall) -> MessageCard | None:
    with translation.override(preferences.language_of(asked.language) or "en"):
        return card(asked.text)
