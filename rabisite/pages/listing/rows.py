"""A session, a task or a plan's need as two lines. The list and the pane both take its state from here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from django.utils import translation
from django.utils.translation import gettext as _

from plans.cache.freshness import Freshness
from plans.inbox import needs
from plans.inbox.needs import Item
from plans.inbox.overview import SessionRow
from plans.models import Need, Task
from plans.starting.rows import TaskRow
from plans.templatetags.plans import session_badge
from rabisite.manager import key_of
from rabisite.pages.listing import gists, task_gists
from rabisite.pages.listing.gists import Part
from rabisite.runtime import paths
from rabisite.sessions import limit_words
from rabisite.sessions.listing import Group
from rabisite.sessions.models import Request, Session

WAITING = Group.WAITING.value  # It also has the tasks that have not started.
DISCARDED = "discarded"  # Of the tasks whose work can still be restored.
NEEDS = "needs"  # The group of what no session's row holds.

# A session's row and its pane tell of these from the session itself.
OF_THE_SESSION = (Need.PERMISSION, Need.REVIEW, Need.ASKING, Need.FAILED)


@dataclass(frozen=True)
class Subject:
    """What a row opens."""

    session_id: str = ""
    role_id: str = ""
    plan_id: str = ""
    repeat_id: str = ""

    @property
    def plan(self) -> tuple[str, str] | None:
        return (self.role_id, self.plan_id) if self.plan_id else None

    @property
    def key(self) -> str:
        if self.repeat_id:
            return f"repeat:{self.repeat_id}"
        if self.plan_id:
            return f"plan:{self.role_id}/{self.plan_id}"
        return f"session:{self.session_id}"

    @property
    def query(self) -> dict[str, str]:
        if self.repeat_id:
            return {"repeatId": self.repeat_id}
        return {"sessionId": self.session_id, "roleId": self.role_id, "planId": self.plan_id}


@dataclass(frozen=True)
class Row:
    """Plain values only, so that two equal rows are drawn alike."""

    subject: Subject
    group: str
    mark: str  # the shape in front of it: its group, or failed or ready
    state: str  # that shape in words
    title: str
    gist: Sequence[Part]
    full_title: str = ""
    place: str = ""
    at: datetime | None = None
    need: str = ""  # the kind of its most pressing need
    badge: str = ""  # its plan's status, as markup
    is_unread: bool = False

    @cached_property
    def digest(self) -> str:
        """A page that has drawn this is not sent it again."""
        return key_of(repr(self), translation.get_language())[:10]

    @property
    def is_blocked(self) -> bool:
        return self.mark == Group.BLOCKED


def of_session(
    found: SessionRow, requests: Sequence[Request], task: TaskRow | None, state: Freshness, now: datetime
) -> Row:
    session, hosted, group = found.session, found.session.hosted, found.group
    row = Row(
        subject=Subject(session.id),
        group=group,
        mark=group,
        state=str(group.label),
        title=session.name,
        full_title=session.title,
        place=hosted.repository_name if hosted else paths.workspace_name(session.workspace),
        at=hosted.in_its_state_since if hosted else None,
        need=found.needs[0].kind if found.needs else "",
        gist=[],
    )
    if hosted and hosted.is_blank and not session.title:
        row = replace(row, title=_("New session"))
    if hosted is None or group == Group.UNKNOWN:
        plan_line = gists.of_step(session) + gists.of_progress(session)
        return replace(row, gist=plan_line, badge=session_badge(session, state))
    other_needs = [each for each in found.needs if each.kind not in OF_THE_SESSION]
    if group == Group.BLOCKED and hosted.state == Session.State.WAITING:
        return replace(row, gist=gists.of_requests(hosted, requests), at=hosted.asked_at or row.at)
    if group == Group.WAITING and task and not hosted.will_go_on:
        gist = task_gists.of(task)
        return replace(row, state=task.word, gist=gist + gists.of_last_turn(hosted, after=gist))
    if group == Group.WAITING:
        trouble = gists.of_need(other_needs[0])[:1] if other_needs else []
        state_word = limit_words.state_of(hosted) or row.state
        return replace(row, state=state_word, gist=trouble + gists.of_going_on(hosted, now))
    if other_needs and group != Group.WORKING:
        gist = gists.of_need(other_needs[0])
        if other_needs[0].kind == Need.UNDELIVERED and hosted.last_words:  # It may wait through many turns.
            gist = gist[:1] + gists.of_last_turn(hosted)
        return _with_its_outcome(replace(row, gist=gist), hosted, task)
    if group == Group.WORKING:
        trouble = gists.of_need(other_needs[0])[:1] if other_needs else []
        work = gists.of_work(hosted, now)
        gist = trouble + gists.of_progress(session) + (work or gists.of_step(session))
        return replace(row, gist=gist)
    gist = gists.in_the_background(hosted)
    if task and not task.is_told_by_its_turn:
        gist = task_gists.of(task) + gist
    gist += gists.of_last_turn(hosted, after=gist)
    return _with_its_outcome(replace(row, gist=gist or gists.of_step(session)), hosted, task)


def of_task(task: TaskRow) -> Row:
    """Of one that has no session in the list."""
    group, mark = WAITING, WAITING
    if task.is_put_away:
        group, mark = DISCARDED, Group.ENDED
    elif task.needs_its_owner or task.task.state == Task.State.STARTED:
        group, mark = Group.YOUR_TURN, task_gists.mark_of(task)
    return Row(
        subject=Subject("", task.task.role_id, task.task.plan_id),
        group=group,
        mark=mark,
        state=task.word,
        title=task.name,
        place=task.task.folder_name,
        at=task.task.created_at,
        need=Need.UNSTARTED if task.needs_its_owner else "",
        gist=task_gists.of(task),
    )


def of_need(item: Item) -> Row:
    """`item` has been described."""
    mark, state = NEEDS, str(item.kind.label)
    if item.kind in needs.REQUESTS and not item.snoozed_until:
        mark, state = Group.BLOCKED, str(Group.BLOCKED.label)
    query = item.query
    return Row(
        subject=Subject(query["sessionId"], query["roleId"], query["planId"]),
        group=NEEDS,
        mark=mark,
        state=state,
        title=item.title,
        place=paths.workspace_name(item.session.workspace) if item.session else "",
        at=item.since,
        need=item.kind,
        gist=gists.of_need(item),
    )


def _with_its_outcome(row: Row, session: Session, task: TaskRow | None) -> Row:
    if row.group != Group.YOUR_TURN:
        return row
    if session.has_failed:
        return replace(row, mark="failed", state=_("Turn failed"))
    if words := limit_words.state_of(session):
        return replace(row, state=words)
    if task and session.ending != "aborted":
        return replace(row, mark=task_gists.mark_of(task))
    return row
