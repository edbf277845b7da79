"""Installing the models that the settings name, one after another."""

from dataclasses import dataclass, field

from django.utils.translation import gettext as _
from filelock import FileLock, Timeout

from rabisite.runtime import db, tasks
from rabisite.runtime.offloading import in_thread
from speech import config
from speech.engines import installed
from speech.engines.process import Engine, EngineError


@dataclass
class Download:
    name: str = ""  # the model in hand
    done: int = 0  # bytes of its current file
    total: int = 0
    errors: dict[str, Exception] = field(default_factory=dict)  # by model
    is_over: bool = False

    @property
    def failures(self) -> dict[str, str]:
        return {name: _reason(error) for name, error in self.errors.items()}

    def advance(self, done: int, total: int) -> None:
        self.done, self.total = done, total

    async def run(self) -> None:
        engine = Engine()
        try:
            for wanted in await db.read(installed.missing):
                self.name, self.done, self.total = wanted.source, 0, 0
                await self._fetch(engine, wanted)
        finally:
            self.is_over = True
            await in_thread(engine.stop)

    async def _fetch(self, engine: Engine, wanted: installed.MissingModel) -> None:
        places = {"source": wanted.source, "target": str(wanted.target), "hub": config.HUB.get()}
        try:
            with FileLock(f"{wanted.target}.lock", timeout=0):
                await engine.call(f"fetch_{wanted.kind}", self.advance, **places)
        except (EngineError, OSError) as error:
            self.errors[wanted.source] = error


def _reason(error: Exception) -> str:
    if isinstance(error, Timeout):
        return _("Another program is downloading it.")
    if getattr(error, "code", "") == "Unreachable":
        return _("Hugging Face, or its mirror, could not be reached. The settings can name a mirror.")
    if getattr(error, "code", "") == "Refused":
        return _("Hugging Face, or its mirror, does not offer it (HTTP %(status)s).") % {"status": error}
    return str(error)


_latest: Download | None = None


def latest() -> Download | None:
    return _latest


def start() -> None:
    global _latest
    if _latest is None or _latest.is_over:
        _latest = Download()
        tasks.spawn(_latest.run())
