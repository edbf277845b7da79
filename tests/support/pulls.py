"""A task's pull request, driven in process as its page and the background job drive it."""

import asyncio
from urllib.parse import urlencode

from django.http import QueryDict
from django.utils import timezone

from plans.models import PullRequest
from plans.pulls import following, pushing, showing, views, words
from tests.support.branches import Job


class PullJob(Job):
    @property
    def pull(self):
        return PullRequest.of(self.branch)

    @property
    def brief(self):
        return words.of(self.pull, timezone.now())

    def form(self):
        return asyncio.run(showing.form_for(self.branch, self.read(), self.task.title))

    def push(self, seen=None, **typed):
        """Returns why it was not carried out."""
        form = seen or self.form()
        values = {"version": form.offer.version, "destination": form.offer.destination}
        values |= {"title": form.title, "body": form.body} | {f"drawn_{name}": key for name, key in form.drawn.items()}
        if form.pull and form.pull.has_ended:
            values["ended"] = form.pull.number
        return self._do(pushing.push, views.order_in(QueryDict(urlencode(values | typed))))

    def follow(self):
        """As when the next look is due. Returns its row's words."""
        PullRequest.objects.exclude(due_at=None).update(due_at=timezone.now(), work_seen_at=None)
        asyncio.run(following.run_once())
        return self.brief and self.brief.words
