from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path, PureWindowsPath

from django.utils.translation import gettext_lazy as _

from rabisite.agents.codex import activity, facts, hooks, processes, rollouts, sightings, terminals, tokens
from rabisite.agents.codex.settings import QUESTION_TOOL, SETTINGS
from rabisite.agents.codex.transcripts import TRANSCRIPTS
from rabisite.agents.shared import command_hooks, transcript_file
from rabisite.agents.shared.records import text_at
from rabisite.runtime import paths
from rabisite.runtime.strings import Json
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.local.clients import AgentClient, TurnListener
from rabisite.sessions.local.commands import CommandSetting
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.sightings import FoundTranscript, Sighting, TranscriptFacts


class Codex(LocalAgent):
    key, name = "codex", "Codex"
    question_tool = QUESTION_TOOL
    transcripts = TRANSCRIPTS
    installation = SETTINGS
    resume_command = ("codex", "resume")
    command_setting = CommandSetting("codex_command", "codex", _("Codex's command"))
    moves_transcripts = True  # It rewinds, archives and compresses them.
    helpers = activity.HELPERS
    has_hidden_queue = takes_pictures = steers_runs = True

    read_hook = staticmethod(hooks.read)
    hook_output = staticmethod(command_hooks.output_for)
    describe = staticmethod(processes.describe)
    home_of = staticmethod(rollouts.home_of)
    lists_requests = staticmethod(terminals.is_shared)
    watched = staticmethod(sightings.watched)
    confirm = staticmethod(sightings.ask_server)
    slash_commands = staticmethod(terminals.slash_commands)
    can_wake = staticmethod(terminals.takes_messages)
    can_steer = staticmethod(terminals.is_shared)
    wakes_with_pictures = staticmethod(terminals.is_shared)
    can_stop = staticmethod(terminals.is_shared)
    wake = staticmethod(terminals.wake)
    answer = staticmethod(terminals.answer)
    stop = staticmethod(terminals.stop)
    doing_of = staticmethod(activity.read)
    read_tokens = tokens.read
    token_files_in = staticmethod(rollouts.files_in)

    def is_its_hook(self, given: Json) -> bool:
        return PureWindowsPath(text_at(given, "transcript_path")).name.startswith("rollout-")

    def is_its_tool_call(self, client: str) -> bool:
        return client == "codex-mcp-client"

    def fits_a_hook(self, text: str) -> bool:
        return len(text.encode()) <= command_hooks.TEXT_LIMIT

    def transcripts_in(self, home: Path) -> Iterable[FoundTranscript]:
        return transcript_file.found(rollouts.transcripts_in(home))

    def facts_of(self, session: LocalSession) -> TranscriptFacts:
        return facts.of(session.transcript)

    def sight(self, sessions: Sequence[LocalSession]) -> list[Sighting]:
        holders = cache(processes.holders)
        return [sightings.sight(each, holders) for each in sessions]

    def wakes_by_queue(self, session: LocalSession) -> bool:
        return not terminals.is_shared(session)

    def client(self, session: LocalSession, listener: TurnListener) -> AgentClient:
        from rabisite.agents.codex.client import CodexClient  # It loads pydantic, which is large.

        return CodexClient(session, listener)

    def would_ask_for_trust(self, folder: str, repository: str) -> bool:
        places = map(paths.workspace_identity, [folder, repository])
        return SETTINGS.trusted_folders("trust_level", "trusted").isdisjoint(places)

    def token_files_of(self, transcript: Path) -> Iterable[Path]:
        return [each for each in [transcript] if rollouts.session_of(each)]
