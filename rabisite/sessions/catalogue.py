"""Reading the catalogue of sessions. `writer` writes it."""

from collections.abc import Collection

from django.db.models import QuerySet

from rabisite.sessions.models import Host, Session

_GENERATIONS = 10  # It also ends a circle of forks, which a host could report.


def rows() -> QuerySet[Session]:
    return Session.objects.filter(host__target__in=Host.targets_in_use())


def complete_hosts() -> list[Host]:
    """The hosts that list all their sessions, so that a missing session is known not to exist."""
    return list(Host.objects.filter(listed=True, target__in=Host.targets_in_use()))


def find(session_id: str) -> Session | None:
    return rows().filter(session_id=session_id).first()


def among(session_ids: Collection[str]) -> dict[str, Session]:
    if not session_ids:
        return {}
    return rows().in_bulk(session_ids, field_name="session_id")


def ids_of(host_id: int, named: Collection[str] | None) -> list[str]:
    of_host = Session.objects.filter(host_id=host_id)
    if named is not None:
        of_host = of_host.filter(session_id__in=named)
    return list(of_host.values_list("session_id", flat=True))


def origins_of(session: Session) -> list[str]:
    """The sessions whose plans a fork may share: the one that it came from, and then that one's origins."""
    found: list[str] = []
    row: Session | None = session
    while row and row.plans_from and len(found) < _GENERATIONS:
        found.append(row.plans_from)
        row = Session.objects.filter(session_id=row.plans_from).first()
    return found


def branches_of(session_ids: Collection[str]) -> list[Session]:
    """The forks of these sessions that have not inherited their plans, and then the forks of those."""
    found: list[Session] = []
    for _ in range(_GENERATIONS):
        forks = list(Session.objects.filter(forked_from__in=session_ids, has_inherited=False).order_by("pk"))
        if not forks:
            break
        found += forks
        session_ids = [each.session_id for each in forks]
    return found


def worktrees_of(workspace: str) -> "QuerySet[Session, str]":
    """The worktrees of this repository in which sessions have worked, in normal form."""
    found = Session.objects.filter(is_worktree=True, repository_key=workspace)
    return found.values_list("workspace", flat=True).distinct()
