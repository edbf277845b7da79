"""All that the card of a permission shows. It reads files, so it runs off the event loop."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from rabisite.machine.texts import FileText
from rabisite.pages.asking import commands, file_diffs, naming
from rabisite.pages.asking.file_diffs import FileDiff
from rabisite.pages.asking.headline import Headline
from rabisite.sessions import edited_files, effects, shell_wrappers
from rabisite.sessions.asks import AgentAsk, Argument
from rabisite.sessions.models import Request, Session

# A shell or an editor does nothing with these. Any other tool might.
_REASONS = ("description", "justification")


@dataclass(frozen=True)
class Card:
    title: Headline
    reasons: list[str]
    steps: list[SafeString]  # of its command
    diffs: list[FileDiff]
    arguments: list[Argument]  # those that nothing else on the card expresses
    files_version: str
    undoes_a_change: bool  # It was made after the agent had read the file, so no diff has it.


def of(asked: Request, session: Session) -> Card:
    ask = asked.agent_ask
    does = effects.of(ask)
    files = edited_files.read(session, ask)
    diffs = file_diffs.draw(does.edits, files, session.cwd)
    expressed: set[str] = set()
    if all(each.is_drawn for each in diffs):
        expressed.update(does.expressed)
    steps = []
    if does.shell and (command := effects.command_in(ask)):
        steps = commands.draw(*shell_wrappers.unwrapped(command, does.shell))
        expressed.add("command")
    reasons = [ask.reason]
    if steps or diffs:
        reasons = [each.text for each in ask.arguments if each.name in _REASONS] + reasons
        expressed.update(_REASONS)
    # A command runs in the session's folder unless the card says otherwise.
    own_folder = Argument("cwd", session.cwd) if steps else None
    arguments = [each for each in ask.arguments if each.name not in expressed and each != own_folder]
    return Card(
        title=_title_of(ask, diffs, has_command=bool(steps)),
        reasons=_without_repeats(reasons),
        steps=steps,
        diffs=diffs,
        arguments=arguments,
        files_version=edited_files.version_of(files),
        undoes_a_change=does.is_worked_out and _has_changed_since(asked, files.values()),
    )


def _has_changed_since(asked: Request, files: Iterable[FileText]) -> bool:
    if asked.asked_at is None:
        return False
    return any(each.modified_at > asked.asked_at.timestamp() for each in files)


def _title_of(ask: AgentAsk, diffs: list[FileDiff], *, has_command: bool) -> Headline:
    if len(diffs) == 1:
        return Headline(diffs[0].verb, diffs[0].path, diffs[0].added, diffs[0].removed)
    if diffs:
        return Headline(naming.verb_of_several(len(diffs)))
    if has_command:
        return Headline(_("Run a command"))
    return Headline(ask.tool or _("Permission"))


def _without_repeats(reasons: list[str]) -> list[str]:
    """An agent's own reason often quotes the model's."""
    given = list(dict.fromkeys(filter(None, reasons)))
    return [each for each in given if not any(each in other and each != other for other in given)]
