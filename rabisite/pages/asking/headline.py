"""A request in one line, for a list. It reads no file."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.translation import gettext as _

from rabisite.pages import comparing
from rabisite.pages.asking import naming, stretches
from rabisite.pages.comparing import Effort
from rabisite.sessions import effects, shell_wrappers, subjects
from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.edits import Delete, Edit, Replace, Write, WriteCell

_LENGTH = 300
_STEPS = 50_000
# Of a tool that is not known, the arguments that most likely say what it is about.
_SUBJECTS = ("command", "file_path", "path", "url", "query", "pattern")


@dataclass(frozen=True)
class Headline:
    """Its texts are the agent's, so draw them with `exact`. A count is None where only the file could tell."""

    words: str
    code: str = ""
    added: int | None = None
    removed: int | None = None


def of(ask: AgentAsk, cwd: str = "") -> Headline:
    if ask.kind == "question":
        first = next((each.question for each in ask.questions), "")
        return Headline(_cut(" ".join(first.split())) or _("The agent has a question"))
    if ask.kind == "review":
        return Headline(_of_a_plan(ask))
    does = effects.of(ask)
    if does.edits:
        return _of_edits(does.edits, cwd)
    if does.shell and (command := effects.command_in(ask)):
        script, _shell = shell_wrappers.unwrapped(command, does.shell)
        return Headline(_("Run"), _one_line(script))
    given = {each.name: each.text for each in ask.arguments}
    subject = next((given[name] for name in _SUBJECTS if name in given), "")
    return Headline(_one_line(ask.tool) or _("Permission"), _one_line(subjects.relative_to(cwd, subject)))


def _of_a_plan(ask: AgentAsk) -> str:
    first = next(filter(None, (each.lstrip("# ").strip() for each in ask.lines)), "")
    if not first:
        return _("Proposed plan")
    return _("Proposes a plan: %(title)s") % {"title": _cut(first)}


def _of_edits(edits: Sequence[Edit], cwd: str) -> Headline:
    words = naming.verb_of(edits[0])
    if len(edits) > 1:
        words = naming.verb_of_several(len(edits))
    paths = ", ".join(naming.paths_of(each, cwd) for each in edits)
    effort = Effort(_STEPS)
    added, removed = zip(*(_counts_of(each, effort) for each in edits), strict=True)
    if effort.steps < 0:  # The lines that were not compared would all count as changed.
        return Headline(words, _one_line(paths))
    return Headline(words, _one_line(paths), _total(added), _total(removed))


def _counts_of(edit: Edit, effort: Effort) -> tuple[int | None, int | None]:
    own = stretches.of_diff(edit.diff)
    given = own or stretches.of_arguments(edit)
    is_repeated = isinstance(edit, Replace) and any(each.is_everywhere for each in edit.replacements)
    if given is None or (is_repeated and not own):
        return None, None
    found = [each for stretch in given for each in comparing.differences(stretch.old, stretch.new, effort)]
    added, removed = sum(len(each.new) for each in found), sum(len(each.old) for each in found)
    if isinstance(edit, Write | WriteCell | Delete) and not (own or removed):
        return added, None
    return added, removed


def _total(counts: Sequence[int | None]) -> int | None:
    if None in counts:
        return None
    return sum(filter(None, counts))


def _one_line(code: str) -> str:
    """A line break can end a command, so it must not pass for a space."""
    return _cut(" ↵ ".join(each.strip() for each in code.strip().split("\n")))


def _cut(text: str) -> str:
    if len(text) > _LENGTH:
        return text[: _LENGTH - 1] + "…"
    return text
