"""The protocol's request for a permission, in the site's shape. Pure."""

from typing import Any

from rabisite.agents.shared.records import blocks_in, text_at
from rabisite.runtime.strings import Json
from rabisite.sessions import asks
from rabisite.sessions.asks import AgentAsk, AlwaysChoice, Effects
from rabisite.sessions.edits import Edit, Replace, Replacement, Write


def ask_of(call: Json, options: list[Json]) -> AgentAsk:
    given = call.get("rawInput")
    content = blocks_in(call.get("content"))
    if not (given and isinstance(given, dict)):
        given = {name: call[name] for name in ("rawInput", "content", "locations") if call.get(name)}
    words = [text_at(each.get("content"), "text") for each in content]
    does = _effects_of(call, given)
    if does.edits or does.shell:  # The card then has a title of its own.
        words.insert(0, _title_beyond(call, given))
    can_allow = any(each.get("kind") == "allow_once" for each in options)
    return AgentAsk(
        "permission",
        text_at(call, "title"),
        "\n".join(filter(None, words)),
        asks.arguments_of(given),
        choices=_choices_in(options),
        is_partial=not (can_allow and (given or call.get("title"))),
        effects=does,
    )


def _title_beyond(call: Json, given: Json) -> str:
    """Many agents only repeat the command or the path in it."""
    title = text_at(call, "title")
    if title.strip("`") in given.values():
        return ""
    return title


def _choices_in(options: list[Json]) -> tuple[AlwaysChoice, ...]:
    choices = []
    buttons = {"allow_once", "reject_once"}  # Allow and Deny stand for the first of each.
    for option in options:
        kind, option_id, name = text_at(option, "kind"), option.get("optionId"), text_at(option, "name")
        if kind in buttons:
            buttons.remove(kind)
        elif kind in ("allow_always", "allow_once"):
            choices.append(AlwaysChoice("rule" if kind == "allow_always" else "named", option_id, name))
        elif kind in ("reject_always", "reject_once"):
            choices.append(AlwaysChoice("rule" if kind == "reject_always" else "named", option_id, name, "", "deny"))
    return tuple(choices)


def _effects_of(call: Json, given: Json) -> Effects:
    diffs = [each for each in blocks_in(call.get("content")) if each.get("type") == "diff"]
    edits = tuple(filter(None, map(_edit_of, diffs)))
    if edits and len(edits) == len(diffs):
        # The protocol does not name a tool's arguments, so only one that repeats the diff is known to add nothing.
        drawn: list[Any] = [text_at(each, name) for each in diffs for name in ("path", "oldText", "newText")]
        drawn += [diffs, [{"path": each.path} for each in edits]]
        return Effects(edits, tuple(name for name, value in given.items() if value and value in drawn))
    if call.get("kind") == "execute" and isinstance(given.get("command"), str):
        return Effects(shell="posix")
    return Effects()


def _edit_of(diff: Json) -> Edit | None:
    match diff:
        case {"path": str(path), "oldText": str(old), "newText": str(new)} if old:
            return Replace((Replacement(old, new),), path=path)  # Some give the whole file, and some a part.
        case {"path": str(path), "newText": str(new)}:
            return Write(new, path=path)
    return None
