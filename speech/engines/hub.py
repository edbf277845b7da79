"""Getting models from Hugging Face or a mirror. One appears in its place only when it is whole."""

import contextlib
import errno
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, get_hf_file_metadata, hf_hub_url
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers
from tqdm import tqdm

from rabisite.runtime import proxies
from speech.engines import checkpoints

Progress = Callable[[int, int], None]

_VOICES = "rhasspy/piper-voices"
_CONVERTED = (
    "config.json",
    "preprocessor_config.json",
    "tokenizer.json",
    "vocabulary.json",
    "vocabulary.txt",
    "model.bin",
)


class HubUnreachable(Exception):
    pass


class Refused(Exception):
    pass


def fetch_voice(source: str, target: str, hub: str, progress: Progress) -> None:
    _keep_one_proxy(hub)
    locale, speaker, quality = source.split("-")
    inner = f"{locale.partition('_')[0]}/{locale}/{speaker}/{quality}/{source}.onnx"
    work = _download_folder(target)
    for suffix in (".json", ""):
        _download(_VOICES, inner + suffix, work, hub, progress).replace(target + suffix)
    shutil.rmtree(work)


def fetch_whisper(source: str, target: str, hub: str, progress: Progress) -> None:
    _keep_one_proxy(hub)
    work = _download_folder(target)
    folder = Path(source) if Path(source).is_absolute() else _download_whisper(source, work / "files", hub, progress)
    if not (folder / "model.bin").is_file():
        if lacking := [name for name in checkpoints.FILES if not (folder / name).is_file()]:
            raise FileNotFoundError(f"It has neither model.bin nor {', '.join(lacking)}.")
        (work / "converted").mkdir(exist_ok=True)
        checkpoints.convert(folder, work / "converted")
        folder = work / "converted"
    shutil.rmtree(target, ignore_errors=True)
    folder.replace(target)
    shutil.rmtree(work)


def _keep_one_proxy(hub: str) -> None:
    """The hub's library reads the environment itself. This runs in the engines' own process, so it may be changed."""
    proxy = proxies.proxy_for(hub or os.environ.get("HF_ENDPOINT") or "https://huggingface.co")
    for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ.update({"all_proxy": proxy} if proxy else {"no_proxy": "*"})


def _download_folder(target: str) -> Path:
    """The download folder. It is kept after a failure, so that the next attempt can resume."""
    work = Path(f"{target}.partial")
    work.mkdir(parents=True, exist_ok=True)
    return work


def _download_whisper(repository: str, folder: Path, hub: str, progress: Progress) -> Path:
    with _plain_errors():
        offered = HfApi(endpoint=hub or None, token=_token_for(hub)).list_repo_files(repository)
    for name in _CONVERTED if "model.bin" in offered else checkpoints.FILES:
        if name in offered:
            _download(repository, name, folder, hub, progress)
    return folder


def _download(repository: str, name: str, folder: Path, hub: str, progress: Progress) -> Path:
    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), mininterval=0.3)

        def display(self, *arguments: Any, **options: Any) -> None:
            progress(int(self.n), int(self.total or 0))

    file, url = folder / name, hf_hub_url(repository, name, endpoint=hub or None)
    file.parent.mkdir(parents=True, exist_ok=True)
    with _plain_errors():
        offered = get_hf_file_metadata(url, token=_token_for(hub), endpoint=hub or None)
        if file.is_file() and file.stat().st_size == offered.size:
            return file
        # Not `hf_hub_download`, which deletes what it has when it fails. The name ties the part to one version.
        part = file.with_name(f"{file.name}.{hashlib.sha256(str(offered.etag).encode()).hexdigest()[:16]}")
        with part.open("ab") as output:
            sizes = {"resume_size": output.tell(), "expected_size": offered.size}
            http_get(url, output, headers=build_hf_headers(token=_token_for(hub)), tqdm_class=Bar, **sizes)
    return part.replace(file)


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    """The library blames the connection for a refusal too, and quotes signed addresses."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS):
            raise
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if response is None:
            raise HubUnreachable from None
        raise Refused(response.status_code) from None


def _token_for(hub: str) -> bool | None:
    """The user's Hugging Face token is not for a mirror."""
    return False if hub else None
