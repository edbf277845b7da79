"""The changes of some spans, with all that a reader must know to trust them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from rabisite.machine.diffs import ChangedFile
from rabisite.sessions.changes import diffs, snapshots
from rabisite.sessions.changes.stores import NoChanges
from rabisite.sessions.models import Span

_NEIGHBOURLY = timedelta(hours=12)  # how long before or after a session another one counts as sharing its folder


@dataclass
class ChangeSet:
    files: list[ChangedFile] = field(default_factory=list)
    obstacles: set[Span.Obstacle] = field(default_factory=set)
    doubts: set[Span.Doubt] = field(default_factory=set)

    @property
    def added(self) -> int:
        return sum(each.added for each in self.files)

    @property
    def removed(self) -> int:
        return sum(each.removed for each in self.files)

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(each.path for each in self.files))

    @property
    def has_several_folders(self) -> bool:
        return len({each.folder for each in self.files}) > 1


def neighbours_of(spans: Sequence[Span]) -> dict[str, bool]:
    """The other sessions in the same folders, each with whether it worked at the same time as one of these spans."""
    if not spans:
        return {}
    now = timezone.now()
    is_recent = Q(ended_at=None) | Q(ended_at__gt=min(each.started_at for each in spans) - _NEIGHBOURLY)
    near = Span.objects.filter(is_recent, started_at__lt=max(each.ended_at or now for each in spans) + _NEIGHBOURLY)
    others = near.filter(folder__in={each.folder for each in spans}, obstacle="")
    others = others.exclude(turn__session_id__in={each.turn.session_id for each in spans})
    found: dict[str, bool] = {}
    for session_id, folder, start, end in others.values_list("turn__session_id", "folder", "started_at", "ended_at"):
        found[session_id] = found.get(session_id) or any(
            each.folder == folder and each.started_at < (end or now) and start < (each.ended_at or now)
            for each in spans
        )
    return found


def of(spans: Sequence[Span]) -> ChangeSet:
    """A span that is still open counts up to now."""
    found = ChangeSet(doubts={Span.Doubt(each.doubt) for each in spans if each.doubt})
    by_folder = defaultdict(list)
    for span in sorted(spans, key=lambda each: each.started_at):
        if span.obstacle:
            found.obstacles.add(Span.Obstacle(span.obstacle))
        else:
            by_folder[span.folder].append(span)
    for folder, own in by_folder.items():
        try:
            now = "" if all(each.after for each in own) else snapshots.take(folder)
            found.files += diffs.between(folder, _without_overlaps(own, now))
        except NoChanges as error:
            found.obstacles.add(error.obstacle)
    return found


def _without_overlaps(spans: Sequence[Span], now: str) -> list[tuple[str, str]]:
    """Two sessions of one plan may work in a folder at once. An edit must still count only once."""
    trees: list[tuple[str, str]] = []
    present = timezone.now()
    covered_until = None
    for span in spans:
        end = span.ended_at or present
        if covered_until is None or span.started_at >= covered_until:
            trees.append((span.before, span.after or now))
        elif end > covered_until:
            trees[-1] = (trees[-1][0], span.after or now)
        covered_until = max(end, covered_until or end)
    return trees
