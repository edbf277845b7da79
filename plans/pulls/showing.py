"""What a task's page shows of its pull request: how it stands, which is live, and the form that pushes."""

from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from plans.branches.reviewing import Reading
from plans.models import Branch, PullRequest
from plans.pulls import forwarding, looking, offers, words
from plans.pulls.forwarding import Item
from plans.pulls.offers import Offer
from plans.pulls.words import Brief
from rabisite.manager import key_of
from rabisite.runtime import cleaning, db


@dataclass(frozen=True)
class Card:
    pull: PullRequest
    brief: Brief
    ci: str  # of the commit that GitHub has
    checks: list[Item]
    comments: list[Item]


@dataclass(frozen=True)
class Form:
    offer: Offer
    pull: PullRequest | None
    title: str
    body: str
    is_usual: bool  # Other work of this repository has been pushed.

    @property
    def drawn(self) -> dict[str, str]:
        return {"title": digest(self.title), "body": digest(self.body)}

    @property
    def is_unfolded(self) -> bool:
        """Once it has been pushed, only while something is left to push or to send."""
        pull = self.pull
        if pull is None:
            return self.is_usual
        if pull.number is None and pull.pushed:
            return bool(self.offer.has_unpushed_work or pull.branch.problem)
        return bool(self.offer.has_unpushed_work or pull.unsent or pull.branch.problem)


def card_for(branch: Branch | None, now: datetime) -> Card | None:
    """It reads the database alone."""
    pull = PullRequest.of(branch) if branch else None
    brief = words.of(pull, now)
    if not (pull and brief):
        return None
    return Card(pull, brief, words.of_checks(pull)[0], forwarding.checks_of(pull), forwarding.comments_of(pull))


async def form_for(branch: Branch, reading: Reading, message: str) -> Form | None:
    """`message` is the one that is suggested for a merge. None if there is nothing to offer."""
    began_at = timezone.now()
    pull = await db.read(PullRequest.of, branch)
    offer = await offers.of(branch, pull, reading)
    if offer is None:
        return None
    title, _break, body = message.partition("\n")
    text = {"title": title, "body": body.strip()}
    if pull:
        if pull.is_open or pull.state == PullRequest.State.CLOSED:
            text = {"title": pull.talk.title, "body": pull.talk.body}
        text |= pull.unsent
        await db.write(looking.note_work, pull, offer.has_unpushed_work, began_at)
    here = PullRequest.objects.filter(branch__task__repository_key=branch.task.repository_key)
    return Form(offer, pull, text["title"], text["body"], await db.read(here.exclude(pushed="").exists))


def digest(text: str) -> str:
    return key_of(cleaning.lines(text))[:16]
