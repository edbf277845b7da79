"""An agent whose sessions are files and processes on a machine.

Nothing here touches the database: it takes values, and returns values. So it runs in a test without a site.
Every method has a default, and an agent overrides what it can do. Plain methods may block.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import ClassVar

import psutil

from rabisite.clients import processes
from rabisite.runtime.strings import Json
from rabisite.sessions import events
from rabisite.sessions.agents import Agent
from rabisite.sessions.asks import AgentAnswer, AgentAsk
from rabisite.sessions.conversation import Excerpt, TranscriptPage
from rabisite.sessions.doing import Doing
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.local.clients import AgentClient, TurnListener
from rabisite.sessions.local.commands import Command, CommandSetting
from rabisite.sessions.local.installing import Installation
from rabisite.sessions.local.scanning import FileRead, FileToRead
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.sightings import FoundTranscript, Sighting, TranscriptFacts
from rabisite.sessions.steering import Prompt, SlashCommand
from rabisite.sessions.todos import Stored


@dataclass(frozen=True)
class ToolEnded:
    call_key: str = ""  # as in `events.Asked`
    todos_after: Callable[[Stored], Stored] = list  # the to-do list, given the one before


@dataclass(frozen=True)
class AnsweredThere:
    name: str  # as in `events.Asked`


@dataclass(frozen=True)
class HookCall:
    """One call of `rabisite hook`, as its agent reads it."""

    session_id: str
    event: events.Event | ToolEnded | AnsweredThere
    cwd: str = ""
    transcript: str = ""
    prompt: str = ""  # that begins the turn, with all that the agent has put around it
    is_in_own_folder: bool = True  # `cwd` is where the session works now, and no passing stop.


@dataclass(frozen=True)
class HookOutput:
    output: Json = field(default_factory=dict)  # what the hook prints
    handed: tuple[str, ...] = ()  # the delivery ids of the messages in it
    request: str = ""  # whose answer the hook should wait for


@dataclass(frozen=True)
class Watched:
    """What changes whenever a sighting of a session would."""

    paths: tuple[Path, ...] = ()  # files, or folders for the files directly in them. They need not exist.
    pids: tuple[int, ...] = ()  # processes that may end
    must_poll: bool = False  # Something else may change too, so it is also looked at every second.


class Transcripts:
    """Reading an agent's own record of its conversations."""

    def page(self, session: LocalSession, before: int | None, size: int, text_limit: int) -> TranscriptPage:
        """The last `size` messages ahead of the entry `before`, and the tool calls among them."""
        raise AgentError(Fault.NO_TRANSCRIPT)

    def excerpt(self, session: LocalSession, size: int, room: int) -> Excerpt:
        raise AgentError(Fault.NO_TRANSCRIPT)

    def look_for(self, session: LocalSession, delivery_id: str) -> str:
        """MODEL, CONVERSATION, QUEUE or ABSENT, or REMOVED if the user has taken it back.

        It fails where the transcript does not settle that.
        """
        raise AgentError(Fault.NO_TRANSCRIPT)


class LocalAgent(Agent):
    transcripts: ClassVar[Transcripts] = Transcripts()
    # How rabisite gets into its config folder. None for an agent that only the site runs.
    installation: ClassVar[Installation | None] = None
    resume_command: ClassVar[tuple[str, ...]] = ()  # The session's id follows.

    def slash_commands(self, session: LocalSession) -> Sequence[SlashCommand]:
        """Those that the session can run, in its terminal or as a run."""
        return session.slash_commands

    # Its hooks

    def read_hook(self, given: Json, surface: str) -> HookCall | HookOutput:
        """A hook that says nothing of its session is answered at once."""
        return HookOutput()

    def is_its_hook(self, given: Json) -> bool:
        """For a hook that was run without `--agent`. The last agent to be registered is asked first."""
        return False

    def is_its_tool_call(self, client: str) -> bool:
        """By the name that it gives `rabisite mcp`. They are asked in the same order."""
        return False

    def fits_a_hook(self, text: str) -> bool:
        return True

    def hook_output(self, call: HookCall, text: str) -> Json:
        """Gives `text` to the model. At the end of a turn, that starts another."""
        return {}

    def answer_output(self, ask: AgentAsk, answer: AgentAnswer) -> Json:
        """For a hook that has waited for the answer."""
        return {}

    def describe(self, process: psutil.Process, cwd: str) -> processes.Known:
        """What to remember of the process that ran a hook."""
        return processes.describe(process)

    # Seeing what no hook reports

    moves_transcripts: ClassVar[bool] = False  # A session's latest file replaces the one that was known.
    # How the names of its own processes begin that start together with a command, and are no part of it.
    helpers: ClassVar[tuple[str, ...]] = ()

    def home_of(self, transcript: str) -> Path | None:
        """The config folder that a transcript belongs to."""
        return None

    def transcripts_in(self, home: Path) -> Iterable[FoundTranscript]:
        return ()

    def facts_of(self, session: LocalSession) -> TranscriptFacts:
        return TranscriptFacts()

    def open_in(self, home: Path) -> Iterable[str]:
        """The ids of the sessions that terminals have open, if it keeps a list of them."""
        return ()

    def lists_in(self, home: Path) -> Iterable[Path]:
        """The files or folders that `open_in` reads."""
        return ()

    def watched(self, session: LocalSession) -> Watched:
        """It is asked again before each look at an open session."""
        watched = Watched(must_poll=session.status.is_in_turn)
        if session.transcript:
            watched = replace(watched, paths=(Path(session.transcript),))
        if session.process:
            watched = replace(watched, pids=(session.process["pid"],))
        return watched

    def sight(self, sessions: Sequence[LocalSession]) -> list[Sighting]:
        """One for each session. It is called after a hook or a change in what is `watched`, and once a minute."""
        return [Sighting(self.facts_of(each)) for each in sessions]

    def doing_of(self, session: LocalSession, started_at: datetime) -> Doing:
        """In a terminal or as a run. What began before `started_at` belonged to an earlier process.

        It is asked every second during a turn.
        """
        return Doing()

    def lists_requests(self, session: LocalSession) -> bool:
        """Whether `confirm` learns more of a request than its hook does."""
        return False

    async def confirm(self, session: LocalSession, seen: Sighting, *, has_changed: bool) -> None:
        """Improve a sighting by asking the agent itself."""

    # Speaking to a terminal. Where these refuse, its listener is used.

    def obstacles_in(self, home: Path, program: Sequence[str]) -> Iterable[str]:
        """For `rabisite doctor`: what keeps its terminals from listening. `program` is empty if none is installed."""
        return ()

    def is_paused(self, session: LocalSession) -> bool:
        """Its terminal listens, but lets no plugin begin a turn for now."""
        return False

    def why_not_listening(self, session: LocalSession) -> str:
        """For its user, when its terminal is paused or has not run `rabisite listen`."""
        return ""

    def can_wake(self, session: LocalSession) -> bool:
        return False

    def wakes_by_queue(self, session: LocalSession) -> bool:
        """Whether `wake` puts the message into a queue that cannot be read, and that outlives the agent."""
        return False

    has_hidden_queue: ClassVar[bool] = False  # `wakes_by_queue` holds for some of its sessions.

    def can_steer(self, session: LocalSession) -> bool:
        """Whether `wake` takes an urgent prompt during a turn."""
        return False

    def wakes_with_pictures(self, session: LocalSession) -> bool:
        """Whether its terminal shows the model a prompt's pictures."""
        return self.takes_pictures

    def for_its_listener(self, prompt: Prompt) -> Prompt:
        """A prompt with pictures, as its plugin can pass it on."""
        return prompt

    def can_stop(self, session: LocalSession) -> bool:
        return False

    async def wake(self, session: LocalSession, prompt: Prompt) -> None:
        """`Fault.ASLEEP` says that it cannot take the prompt yet."""
        raise AgentError(self.refusal)

    async def answer(self, session: LocalSession, ask: AgentAsk, answer: AgentAnswer) -> None:
        """`Fault.ANSWERED` says that it no longer asks."""
        raise AgentError(Fault.UNANSWERABLE)

    async def stop(self, session: LocalSession) -> None:
        raise AgentError(Fault.UNANSWERABLE)

    # Running it

    steers_runs: ClassVar[bool] = False  # Its client has `steer`.
    command_setting: ClassVar[CommandSetting | None] = None
    # How the names of the variables begin that it sets for its commands. The site may have been started by one.
    own_variables: ClassVar[tuple[str, ...]] = ()

    def commands(self, setting: str) -> list[Command]:
        """The programs that tasks can start, given the text of `command_setting`."""
        return [Command.parse(self.key, self.name, setting)]

    def client(self, session: LocalSession, listener: TurnListener) -> AgentClient:
        raise AgentError(Fault.NO_PROGRAM, self.name)

    def may_be_open_unseen(self, session: LocalSession) -> bool:
        """Whether a terminal that `sight` cannot look into may have it. The site then does not resume it."""
        return False

    def transcript_of(self, session: LocalSession) -> str:
        """For a run whose site died before it saw where that is."""
        return session.transcript

    def would_ask_for_trust(self, folder: str, repository: str) -> bool:
        """Whether its terminal would ask before working there. Without a terminal it skips that question."""
        return False

    # Its tokens

    # A function of a module that loads no Django, since other processes may run it.
    read_tokens: ClassVar[Callable[[FileToRead], FileRead] | None] = None

    def token_files_in(self, home: Path) -> Iterable[Path]:
        return ()

    def token_files_of(self, transcript: Path) -> Iterable[Path]:
        return [transcript]
