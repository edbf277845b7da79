"""An envelope as the host's chat and the session page both draw it."""

import json
import re

from django.utils import timezone, translation
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from rabisite.manager import wire
from rabisite.manager.decisions import HEADLINES, Verdict
from rabisite.runtime import preferences
from rabisite.sessions import envelopes
from rabisite.sessions.models import Message
from rabisite.sessions.steering import CommandCall, Prompt

# The sender of a prompt that the site writes in the user's place, and that is about no plan.
FOR_THE_USER = {"type": "user"}

# How a decision's message begins, in any language: a line that quotes the step, and then the verdict's fixed line.
_DECISION = re.compile(r'[^\n"]*("(?:[^"\\\n]|\\["\\nrtbf]|\\u[0-9a-f]{4})*")[^\n"]*\n\n([^\n]+)')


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
        own = _decision_card(plain.body, "")
        return own or MessageCard("plan", _("Plan"), plain.headline, "", plain.body, is_folded=True)
    if envelope is None:
        return None
    fields, kind, body = envelope.fields, envelope.kind, envelope.body
    if kind == "plan":
        own = _decision_card(body, fields["planName"])
        return own or MessageCard(kind, _("Plan"), fields["planName"], fields["planId"], body, is_folded=True)
    if kind == "system":
        return MessageCard(kind, _("System"), fields["eventName"], fields["eventType"], body, is_folded=True)
    if kind == "message_adapter":
        sender = fields.get("senderName") or fields.get("senderId", "")
        where = " · ".join(filter(None, [fields["messageAdapter"], fields.get("sessionName")]))
        return MessageCard(kind, _("Chat"), sender, where, body, is_folded=False)
    adapter, is_hook = fields["agentAdapter"], kind == "agent_hook"
    label = _("Agent's hook") if is_hook else _("Agent")
    return MessageCard(kind, label, fields["sessionName"], adapter, body, is_hook, adapter.lower(), fields["sessionId"])


def _decision_card(body: str, plan_name: str) -> MessageCard | None:
    verdict, step = _decision_in(body)
    if verdict is None:
        return None
    labels = {
        Verdict.APPROVED: _("You approved"),
        Verdict.CHANGES_REQUESTED: _("You requested changes"),
        Verdict.REJECTED: _("You rejected"),
    }
    return MessageCard("plan", labels[verdict], step, plan_name, body, is_folded=True)


def _decision_in(body: str) -> tuple[Verdict | None, str]:
    """The verdict, and the title of its step."""
    found = _DECISION.match(body)
    for verdict, line in HEADLINES.items():
        if found and found[2] == line:
            return verdict, json.loads(found[1], strict=False)
    return None, ""


def headline(message: Message) -> dict[str, str]:
    """The line that stands for a message in the host's queue, in each language."""
    sender = message.sender
    name = sender.get("planName") or sender.get("sessionName") or sender.get("eventName", "")
    verdict, step = None, ""
    if message.kind == Message.Kind.DECISION:
        verdict, step = _decision_in(message.body)
    values = {"name": Truncator(" ".join((step or name).split())).chars(60, truncate="…")}

    def text() -> str:
        if message.kind == Message.Kind.REPLY:
            return _("Your reply")
        if verdict is Verdict.APPROVED:
            return _("You approved “%(name)s”") % values
        if verdict is Verdict.CHANGES_REQUESTED:
            return _("You requested changes to “%(name)s”") % values
        if verdict is Verdict.REJECTED:
            return _("You rejected “%(name)s”") % values
        if message.kind == Message.Kind.DECISION:  # It was given in Rabi's own form.
            return _("Your decision on the plan “%(name)s”") % values
        if message.kind == Message.Kind.ANSWER:
            return _("Your answer about the plan “%(name)s”") % values
        if message.kind == Message.Kind.COMMENT:
            return _("Your comment on the plan “%(name)s”") % values
        if sender.get("cause") == "check":
            return _("The checks of “%(name)s” fail") % values
        if sender.get("cause") == "resume":
            return _("Go on with “%(name)s”") % values
        if sender.get("type") == "plan":
            return _("A prompt about the plan “%(name)s”") % values
        return _("A message from “%(name)s”") % values

    return preferences.in_both(text)


def headline_for_its_writer(message: Message) -> str:
    with translation.override(message.language or preferences.language_in(message.body)):
        return preferences.chosen(headline(message))


def prompt_of(message: Message) -> Prompt:
    if message.command:
        name, *rest = message.command.removeprefix("/").split(maxsplit=1)
        return Prompt(message.command, message.delivery_id, command=CommandCall(name, "".join(rest)))
    return Prompt(for_a_terminal(message), message.delivery_id, message.pictures.shown, is_urgent=message.is_urgent)


def for_a_terminal(message: Message) -> str:
    """The whole text. Another agent's message keeps Rabi's envelope, which tells the model whom to answer."""
    if message.kind == Message.Kind.REPLY or message.sender == FOR_THE_USER:
        return envelopes.write_plain("", message.text, message.delivery_id)
    if message.sender.get("type") == "plan":
        return envelopes.write_plain(headline_for_its_writer(message), message.text, message.delivery_id)
    return envelopes.write(message.sender, message.text, message.delivery_id, timezone.now())
