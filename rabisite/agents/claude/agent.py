from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from rabisite.agents.claude import activity, facts, hooks, mod, mod_checks, permissions, terminals, tokens
from rabisite.agents.claude.client import ClaudeClient, transcript_of
from rabisite.agents.claude.settings import SETTINGS
from rabisite.agents.claude.transcripts import TRANSCRIPTS
from rabisite.agents.shared import command_hooks, transcript_file
from rabisite.machine import repositories
from rabisite.runtime import paths
from rabisite.runtime.strings import Json
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.local.commands import CommandSetting
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.sightings import FoundTranscript, Sighting, TranscriptFacts


class ClaudeCode(LocalAgent):
    key, name = "claude", "Claude Code"
    question_tool = permissions.QUESTION_TOOL
    takes_pictures = steers_runs = True
    transcripts = TRANSCRIPTS
    installation = SETTINGS
    resume_command = ("claude", "--resume")
    command_setting = CommandSetting("claude_command", "claude", _("Claude Code's command"))
    own_variables = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_")

    read_hook = staticmethod(hooks.read)
    hook_output = staticmethod(command_hooks.output_for)
    answer_output = staticmethod(permissions.output_for)
    home_of = staticmethod(facts.home_of)
    lists_in = staticmethod(terminals.lists_in)
    watched = staticmethod(terminals.watched)
    client = staticmethod(ClaudeClient)
    transcript_of = staticmethod(transcript_of)
    for_its_listener = staticmethod(mod.with_small_pictures)
    is_paused = staticmethod(hooks.is_paused)
    doing_of = staticmethod(activity.read)
    read_tokens = tokens.read

    def is_its_hook(self, given: Json) -> bool:
        return True

    def is_its_tool_call(self, client: str) -> bool:
        return client == "claude-code"

    def fits_a_hook(self, text: str) -> bool:
        return len(text.encode("utf-16-le")) // 2 <= command_hooks.TEXT_LIMIT

    def transcripts_in(self, home: Path) -> Iterable[FoundTranscript]:
        return transcript_file.found(facts.transcripts_in(home))

    def facts_of(self, session: LocalSession) -> TranscriptFacts:
        return transcript_file.facts_of(Path(session.transcript), facts.read)

    def open_in(self, home: Path) -> Iterable[str]:
        return [each.session_id for each in terminals.listed_in(home)]

    def sight(self, sessions: Sequence[LocalSession]) -> list[Sighting]:
        listed_in = cache(terminals.listed_in)
        return [
            terminals.sight(each, self.facts_of(each), listed_in(facts.home_of(each.transcript))) for each in sessions
        ]

    def obstacles_in(self, home: Path, program: Sequence[str]) -> Iterable[str]:
        return dict.fromkeys(filter(None, mod_checks.of_installation(home, program)))

    def why_not_listening(self, session: LocalSession) -> str:
        if self.is_paused(session):
            return gettext("After Esc, Claude Code takes no message from outside until you have typed one there.")
        if home := facts.home_of(session.transcript):
            return mod_checks.of_session(home, session.session_id)
        return ""

    def wakes_with_pictures(self, session: LocalSession) -> bool:
        """Only a command can bring them, and that waits for the end of the turn."""
        return not session.status.is_in_turn

    def would_ask_for_trust(self, folder: str, repository: str) -> bool:
        """It also trusts what lies below a trusted folder, but no repository there."""
        top = repositories.top_of(folder)
        above = [str(each) for each in Path(folder).parents if top is None or each.is_relative_to(top)]
        places = map(paths.workspace_identity, [folder, repository, *above])
        return SETTINGS.trusted_folders("hasTrustDialogAccepted", True).isdisjoint(places)

    def token_files_in(self, home: Path) -> Iterable[Path]:
        return (home / "projects").rglob("*.jsonl")

    def token_files_of(self, transcript: Path) -> Iterable[Path]:
        if transcript.suffix != ".jsonl":
            return ()
        return [transcript, *(transcript.with_suffix("") / "subagents").rglob("*.jsonl")]
