"""An engine's process. It has no Django, and imports an engine only for its first job."""

import contextlib
import importlib
import os
import queue
import sys
import threading
from typing import IO, Any

from speech.engines import frames

_JOBS = {"speak": "piper", "transcribe": "whisper", "fetch_voice": "hub", "fetch_whisper": "hub"}
_DETAIL_LIMIT = 300


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What a library prints must not get among the answers.
    # On Windows, importing numpy hangs while a thread waits on the standard input (numpy/numpy#24290).
    questions = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    requests: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[questions, requests], daemon=True).start()
    while True:
        frames.write(answers, _do(answers, **requests.get()))


def _listen(questions: IO[bytes], requests: "queue.SimpleQueue[dict[str, Any]]") -> None:
    with contextlib.suppress(EOFError):
        while True:
            requests.put(frames.read(questions))
    os._exit(0)  # The site is gone, so a job under way is of no use.


def _do(answers: IO[bytes], job: str, arguments: dict[str, Any]) -> dict[str, Any]:
    if job.startswith("fetch"):
        arguments["progress"] = lambda done, total: frames.write(answers, {"progress": [done, total]})
    try:
        module = importlib.import_module(f"speech.engines.{_JOBS[job]}")
        return {"result": getattr(module, job)(**arguments)}
    except Exception as error:
        return {"error": type(error).__name__, "detail": " ".join(str(error).split())[:_DETAIL_LIMIT]}


if __name__ == "__main__":
    main()
