"""What a task starts on. Anyone may edit its plan, but an agent is started only on what the owner has seen."""

from dataclasses import dataclass

from django.db.models import Q
from django.utils.translation import gettext as _

from plans.editing import outlines
from plans.editing.outlines import Outline
from plans.models import PlanKey, PlanSummary, Task
from rabisite.manager import key_of, wire


@dataclass(frozen=True)
class Terms:
    """The parts of a plan that its agent is given, and that decide whether it may start."""

    outline: Outline
    next_action: str
    attachments: list[tuple[str, str]]  # the name and the digest of each

    @classmethod
    def of(cls, plan: wire.Plan) -> "Terms":
        files = [(each.name, each.sha256 or each.id) for each in plan.attachments]
        return cls(outlines.of(plan), plan.next_action, files)

    @classmethod
    def cached(cls, row: PlanSummary | None) -> "Terms | None":
        whole = row.cached_detail.whole if row else None
        return cls.of(whole) if whole else None

    @property
    def outline_key(self) -> str:
        """Of the parts that a task's typed text becomes."""
        return key_of(*self._outline_parts)

    @property
    def key(self) -> str:
        """For a plan with nothing but an outline it is `outline_key`, which is all that older tasks have stored."""
        parts = self._outline_parts
        if self.outline.standing != "active" or self.next_action or self.attachments:
            parts += [self.outline.standing, self.next_action, self.attachments]
        return key_of(*parts)

    @property
    def _outline_parts(self) -> list[object]:
        """Tasks have stored keys of exactly these fields. Another one here would hold every task that waits."""
        steps = [
            {"title": each.title, "detail": each.detail, "state": each.state, "asks": each.asks}
            for each in self.outline.steps.values()
        ]
        return [self.outline.title, self.outline.goal, steps]

    @property
    def text(self) -> str:
        """The owner reads the same words that the agent gets."""
        steps = []
        for step in self.outline.steps.values():
            steps.append(f"- [{' ' if step.state == 'open' else 'x'}] {step.stored_title}")
            steps += [f"  {line}" for line in step.detail.splitlines()]
            if step.asks and step.state == "open":
                steps.append("  " + _("Do not begin this step until the user has approved it."))
        parts = [self.outline.title, self.outline.goal, "\n".join(steps)]
        if self.next_action:
            parts.append(_("Next: %(action)s") % {"action": self.next_action})
        if self.attachments:
            parts.append(_("Attachments") + ": " + ", ".join(name for name, _digest in self.attachments))
        return "\n\n".join(filter(None, parts))


def has_changed(task: Task, row: PlanSummary | None) -> bool:
    """As far as the cache knows. A start reads the plan afresh."""
    terms = Terms.cached(row)
    return terms is not None and terms.key != task.agreed_key


def agree(task: Task, key: str) -> None:
    """The owner has pressed a button beside the terms with this key."""
    task.change(Q(state__in=Task.WAITING), agreed_key=key)


def follow_owners_edit(key: PlanKey, before: wire.Plan, after: wire.Plan) -> None:
    """Only from agreed terms, because a save also keeps what someone else has changed meanwhile."""
    for task in Task.objects.at(key).filter(agreed_key=Terms.of(before).key):
        agree(task, Terms.of(after).key)
