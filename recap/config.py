from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from rabisite.runtime import address, cleaning, options
from rabisite.runtime.options import Between, Option, switch

TOKEN_LIMIT = 4096

_LONGEST = 2**31 - 1
_NAME_LIMIT = _STOP_LIMIT = 200
_COMPLETIONS = "/chat/completions"


def _name(text: str) -> str:
    name = " ".join(cleaning.narrow(cleaning.path(text)).split())
    if len(name) > _NAME_LIMIT or not name.isprintable():
        raise ValidationError(gettext("Enter one line of at most 200 characters."))
    return name


def _temperature(text: str) -> str:
    number = cleaning.narrow(text).replace(",", ".")
    if number and not (number.isascii() and number.replace(".", "", 1).isdecimal() and float(number) <= 2):
        raise ValidationError(gettext("Enter a number from 0 to 2, or nothing."))
    return number


def _stop_sequences(text: str) -> str:
    found = [line.strip() for line in cleaning.lines(text).split("\n") if line.strip()]
    if any(len(line) > _STOP_LIMIT for line in found):
        raise ValidationError(gettext("A stop sequence has at most 200 characters."))
    return "\n".join(found)


def _endpoint(text: str) -> str:
    """The address that `/chat/completions` is added to. One without a path gets `/v1`."""
    text = cleaning.address(text)
    if not text:
        return ""
    if "?" in text or "#" in text:
        raise ValidationError(gettext("The address must not have a query or fragment. A key goes into its own field."))
    scheme, _separator, rest = text.partition("://") if "://" in text else ("", "", text)
    authority, _separator, path = rest.partition("/")
    if not scheme:  # The key and the conversation must not cross a network in the clear unless the owner says so.
        is_local = address.is_loopback(urlsplit(cleaning.origin(authority)).hostname or "")
        scheme = "http" if is_local else "https"
    path = f"/{path}".rstrip("/").removesuffix(_COMPLETIONS)
    return cleaning.origin(f"{scheme}://{authority}") + (path or "/v1")


def _key(text: str) -> str:
    key = cleaning.narrow(cleaning.path(text)).removeprefix("Bearer ")
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise ValidationError(gettext("A key has only ASCII characters, and no spaces."))
    return key


ENABLED = Option(
    "recap_enabled", True, switch, _("Write recaps while I am away"), _("You can still ask for one when this is off.")
)
HOST_COMMAND = Option(
    "recap_host_command",
    False,
    switch,
    _("Answer /recap in plain text"),
    _("For a host without its web page. The command then replaces the entry in the menu."),
)
IDLE = Option("recap_idle_ms", 180_000, Between(1000, _LONGEST), _("Wait after the last turn (ms)"))
MIN_TURNS = Option("recap_min_turns", 3, Between(1, 1000), _("Completed turns at least"))
MESSAGES = Option("recap_recent_messages", 80, Between(1, 200), _("Recent messages"))
CHARACTERS = Option("recap_max_chars", 1200, Between(80, 2000), _("Characters in a recap"))
INPUT = Option("recap_max_input_chars", 24_000, Between(1000, 200_000), _("Input for the model (bytes)"))
TOKENS = Option("recap_max_output_tokens", 2048, Between(16, TOKEN_LIMIT), _("Output tokens, thinking included"))
TIMEOUT = Option("recap_timeout_ms", 30_000, Between(1000, _LONGEST), _("Time for one attempt (ms)"))
PATIENCE = Option("recap_manual_request_timeout_ms", 70_000, Between(5000, 600_000), _("A command waits (ms)"))
LANGUAGE = Option("recap_language", "", _name, _("Language of recaps"), _("Empty means the one that you write in."))

PROVIDER = Option(
    "recap_provider",
    "",
    _name,
    _("Provider in the host"),
    _("With everything here empty, each session's own model writes its recap, and no key is needed."),
    owner_only=True,
)
MODEL = Option("recap_model", "", _name, _("Model"), _("Of that provider, or of the endpoint."), owner_only=True)
ENDPOINT = Option(
    "recap_endpoint",
    "",
    _endpoint,
    _("OpenAI-compatible endpoint"),
    _("In place of a provider, such as http://127.0.0.1:8080/v1. Conversations are sent there."),
    owner_only=True,
)
KEY = Option("recap_api_key", "", _key, _("The endpoint's key"), owner_only=True, field="secret")
EFFORT = Option(
    "recap_reasoning_effort", "", _name, _("Reasoning effort"), _("Empty leaves it to the model."), owner_only=True
)
TEMPERATURE = Option(
    "recap_temperature", "", _temperature, _("Temperature"), _("0 to 2. Empty leaves it to the model."), owner_only=True
)
STOP = Option(
    "recap_stop_sequences",
    "",
    _stop_sequences,
    _("Stop sequences"),
    _("One on each line, of at most 200 characters. \\n stands for a line break."),
    owner_only=True,
    field="lines",
)


def stop_sequences() -> list[str]:
    return [line.replace("\\n", "\n") for line in STOP.get().split("\n") if line]


def check_model(values: Mapping[str, Any]) -> None:
    provider, model, endpoint = (values[each.name] for each in (PROVIDER, MODEL, ENDPOINT))
    if provider and endpoint:
        raise ValidationError({PROVIDER.name: gettext("Give a provider or an endpoint, not both.")})
    if not endpoint and bool(provider) != bool(model):
        raise ValidationError(
            {(MODEL if provider else PROVIDER).name: gettext("Give a provider and a model together.")}
        )


_WHEN: list[Option[Any]] = [
    ENABLED,
    HOST_COMMAND,
    IDLE,
    MIN_TURNS,
    MESSAGES,
    CHARACTERS,
    INPUT,
    TOKENS,
    TIMEOUT,
    PATIENCE,
    LANGUAGE,
]
_WHO = [PROVIDER, MODEL, ENDPOINT, KEY, EFFORT, TEMPERATURE, STOP]
options.register(options.Section("recap", _("Recaps"), _WHEN, order=13))
options.register(options.Section("recap-model", _("The model for recaps"), _WHO, order=13, check=check_model))
