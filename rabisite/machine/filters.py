"""What a clean filter keeps from git, as nbstripout does with a notebook's outputs. git calls such a file unchanged."""

from collections.abc import Mapping

from rabisite.machine.git import Git, joined, split
from rabisite.machine.trees import Entry

_LOSSLESS = {"lfs"}  # Its files are large, so they are not compared.


def hiding_something(git: Git, entries: Mapping[str, Entry]) -> list[str]:
    """The paths whose files could not be made again from these entries."""
    settings = split(
        git.attempt("config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process)$").stdout
    )
    filters = {each.removeprefix("filter.").rpartition(".")[0] for each in settings} - _LOSSLESS
    if not filters:
        return []
    files = [path for path, entry in entries.items() if entry.is_file]
    fields = git.fields("check-attr", "-z", "--stdin", "filter", given=joined(files))
    filtered = [path for path, name in zip(fields[::3], fields[2::3], strict=True) if name in filters]
    return [path for path in filtered if _differs(git, path, entries[path])]


def _differs(git: Git, path: str, entry: Entry) -> bool:
    file = git.folder / path
    return file.is_file() and file.read_bytes() != git.run("cat-file", "--filters", f"--path={path}", entry.object_id)
