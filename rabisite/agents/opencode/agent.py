from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from django.utils.translation import gettext_lazy as _

from rabisite.agents.opencode import activity, database, facts, hooks, notes, permissions, prompts, tokens
from rabisite.agents.opencode.client import OpenCodeClient
from rabisite.agents.opencode.plugin_file import PluginFile
from rabisite.agents.opencode.transcripts import QUESTION_TOOL, StoredConversations
from rabisite.sessions.local.agent import LocalAgent, Watched
from rabisite.sessions.local.commands import CommandSetting
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.sightings import FoundTranscript
from rabisite.sessions.steering import SlashCommand

_PLUGIN_FILE = PluginFile()


class OpenCode(LocalAgent):
    """A session's `transcript` is the database that holds it, among all the others."""

    key, name = "opencode", "OpenCode"
    question_tool = QUESTION_TOOL
    transcripts = StoredConversations()
    installation = _PLUGIN_FILE
    resume_command = ("opencode", "--session")
    command_setting = CommandSetting("opencode_command", "opencode", _("OpenCode's command"))
    takes_pictures = steers_runs = True

    read_hook = staticmethod(hooks.read)
    hook_output = staticmethod(hooks.output_for)
    answer_output = staticmethod(permissions.call_for)
    facts_of = staticmethod(facts.of)
    sight = staticmethod(facts.sight)
    client = staticmethod(OpenCodeClient)
    doing_of = staticmethod(activity.read)
    read_tokens = tokens.read

    def slash_commands(self, session: LocalSession) -> Sequence[SlashCommand]:
        """OpenCode's list lacks /compact, which its terminal adds."""
        listed = session.slash_commands
        if any(each.name == prompts.COMPACT for each in listed):
            return listed
        compact = SlashCommand(prompts.COMPACT, str(_("Summarise the conversation")))
        return (compact, *listed)

    def is_its_tool_call(self, client: str) -> bool:
        return client == "opencode"

    def home_of(self, transcript: str) -> Path | None:
        """Its data lies outside its config folder, and does not say which that is."""
        if Path(transcript) == database.usual_path():
            return _PLUGIN_FILE.usual_home()
        return None

    def transcripts_in(self, home: Path) -> Iterable[FoundTranscript]:
        return facts.sessions_in(database.usual_path())

    def open_in(self, home: Path) -> Iterable[str]:
        return notes.open_sessions(database.usual_path())

    def lists_in(self, home: Path) -> Iterable[Path]:
        return [notes.folder_beside(database.usual_path())]

    def watched(self, session: LocalSession) -> Watched:
        """SQLite writes to its log, and only now and then to the database itself."""
        watched = super().watched(session)
        if not session.transcript:
            return watched
        log = Path(f"{session.transcript}-wal")
        return replace(watched, paths=(log, notes.folder_beside(log)))

    def may_be_open_unseen(self, session: LocalSession) -> bool:
        return notes.has_unseen_terminal(Path(session.transcript), session.cwd)

    def token_files_in(self, home: Path) -> Iterable[Path]:
        return tokens.files_of(database.usual_path())

    def token_files_of(self, transcript: Path) -> Iterable[Path]:
        return tokens.files_of(transcript)
