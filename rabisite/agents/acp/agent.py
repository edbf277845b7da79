import re
from pathlib import PureWindowsPath

from django.core.exceptions import ValidationError
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from rabisite.agents.acp import known, tokens
from rabisite.agents.acp.transcripts import AcpTranscripts
from rabisite.runtime import cleaning
from rabisite.sessions import agents
from rabisite.sessions.local import commands
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.local.clients import AgentClient, TurnListener
from rabisite.sessions.local.commands import Command, CommandSetting, key_for
from rabisite.sessions.local.session import LocalSession

_NAME_LIMIT = 40
_NAMED = re.compile(r"(\w[\w.-]*(?: \w[\w.-]*)*) *(?:[:=]\s|[：＝])\s*(.+)")


class Acp(LocalAgent):
    key, name = "acp", "ACP"
    transcripts = AcpTranscripts()
    takes_pictures = True  # Each agent says for itself when it is started.
    read_tokens = tokens.read
    command_setting = CommandSetting(
        "acp_agents",
        "",
        _("Other agents"),
        _("Any that speaks the Agent Client Protocol, one to a line. For example: Gemini: gemini --acp"),
        has_lines=True,
    )

    def commands(self, setting: str) -> list[Command]:
        found: dict[str, Command] = {}
        for line in filter(None, map(cleaning.trimmed, cleaning.lines(setting).split("\n"))):
            command = _command_in(line)
            if command.key in found:
                raise ValidationError(gettext("Two agents are called “%(name)s”.") % {"name": command.name})
            found[command.key] = command
        lines = list(found.values())
        return [*lines, *known.beside(lines)]

    def client(self, session: LocalSession, listener: TurnListener) -> AgentClient:
        from rabisite.agents.acp.client import RecordingClient  # It loads pydantic, which is large.

        return RecordingClient(session, listener)


def _command_in(line: str) -> Command:
    if named := _NAMED.fullmatch(line):
        name, words = named[1], commands.words_of(named[2])
    else:
        words = commands.words_of(line)
        name = PureWindowsPath(words[0]).stem
    name = name[:_NAME_LIMIT]
    if any(key_for(name) in (each.key, key_for(each.name)) for each in agents.every() if each.key != Acp.key):
        name += "-acp"
    return Command(key_for(name), name, words)
