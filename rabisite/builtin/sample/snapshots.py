"""What the sample's sessions have changed, as the turns, spans and snapshots that real ones leave."""

from collections.abc import Mapping, Sequence
from typing import Any

from rabisite.builtin.models import SOURCE
from rabisite.builtin.sample import places
from rabisite.machine import folders
from rabisite.machine.git import Git
from rabisite.sessions import titles
from rabisite.sessions.changes.stores import NoChanges, Store, as_an_obstacle
from rabisite.sessions.conversation import Entry
from rabisite.sessions.models import Span, Turn

Files = dict[str, str]  # texts by path


def record(session_id: str, role_id: str, entries: Sequence[Entry], changes: dict[str, Any]) -> None:
    """Every turn is over, also of a session that works. For an open one, the site would look into its folder."""
    turns = _turns_in(entries)
    folder, obstacle = str(places.worktree_of(session_id)), ""
    versions = [files_after(changes, number) for number in range(len(turns) + 1)]
    try:
        trees = _store(folder, versions)
    except NoChanges as error:
        trees, obstacle = [""] * len(versions), error.obstacle
    step = {}
    if "step" in changes:
        step = changes["step"] | {"source": SOURCE, "role_id": role_id}
    for number, (first, last) in enumerate(turns, 1):
        times = {"started_at": first.time, "ended_at": last.time}
        turn = Turn.objects.create(session_id=session_id, number=number, title=titles.of_session(first.text), **times)
        files = {"folder": folder, "before": trees[number - 1], "after": trees[number], "obstacle": obstacle}
        Span.objects.create(turn=turn, **times, **files, **step)


def remove(session_ids: Sequence[str]) -> None:
    turns = Turn.objects.filter(session_id__in=session_ids)
    # The spans say where a sample was loaded whose data folder has moved since. They also expire.
    named = set(Span.objects.filter(turn__in=turns).values_list("folder", flat=True))
    for folder in named | {str(places.worktree_of(each)) for each in session_ids}:
        store = Store(folder)
        folders.delete(store.path)
        store.path.with_suffix(".lock").unlink(missing_ok=True)
    turns.delete()


def files_after(changes: Mapping[str, Any], turn: float) -> Files:
    """Turn 0 is the start."""
    found = {}
    for file in changes["files"]:
        side = "after" if file["turn"] <= turn else "before"
        if side in file:
            found[file["path"]] = file[side]
    return found


def commit(git: Git, versions: Sequence[Files]) -> list[str]:
    """Commit each to `main`, and return their trees. It takes one process, so that loading stays quick."""
    commands = []
    for mark, files in enumerate(versions, 1):
        commands += [b"commit refs/heads/main", b"mark :%d" % mark, b"committer Sample <sample@localhost> now"]
        commands += [_data("Start the sample"), b"deleteall"]
        for path, text in files.items():
            commands += [f"M 100644 inline {path}".encode(), _data(text)]
        commands += [b"", b'ls :%d ""' % mark]
    # Loose objects would take a second process.
    packing = git.with_settings("fastimport.unpackLimit=0")
    listed = packing.text("fast-import", "--quiet", "--date-format=now", given=b"\n".join([*commands, b""]))
    return [line.split()[2] for line in listed.splitlines()]


def _data(text: str) -> bytes:
    content = text.encode()
    return b"data %d\n%b" % (len(content), content)


def _store(folder: str, versions: Sequence[Files]) -> list[str]:
    """`Store.create` needs a checkout to borrow from, and this has none."""
    store = Store(folder)
    with as_an_obstacle():
        folders.delete(store.path)
        (store.path / "info").mkdir(parents=True)
        Git(store.path, is_isolated=True).run("init", "-q", "--bare", "--template=")
        trees = commit(store.git, versions)
        (store.path / "info/attributes").touch()  # It marks a store as whole.
    return trees


def _turns_in(entries: Sequence[Entry]) -> list[tuple[Entry, Entry]]:
    """The first and the last entry of each."""
    turns: list[tuple[Entry, Entry]] = []
    for entry in entries:
        if entry.role == "user":
            turns.append((entry, entry))
        else:
            turns[-1] = (turns[-1][0], entry)
    return turns
