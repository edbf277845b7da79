"""A persona's statuses: the defaults, what each role implies, and finding one by any of its names."""

from collections.abc import Iterable
from dataclasses import dataclass

from rabisite.builtin.errors import Refusal
from rabisite.builtin.models import Persona, Status, StatusRole
from rabisite.runtime import cleaning

# The first seven of the newer Manager's catalogue are "current"; the last two end a plan.
CURRENT = frozenset(StatusRole.values[:7])
TERMINAL = frozenset({StatusRole.COMPLETED, StatusRole.CLOSED})

_DEFAULTS = [
    (StatusRole.ANALYSIS, "分析中", "Analyzing", "#0891b2 #ecfeff #0e7490"),
    (StatusRole.INFORMATION, "待补充信息", "Awaiting information", "#ea580c #fff7ed #c2410c"),
    (StatusRole.APPROVAL, "待审批", "Awaiting approval", "#ef6c52 #fff1ed #b42318"),
    (StatusRole.APPROVED, "已审批", "Approval recorded", "#0d9488 #f0fdfa #0f766e"),
    (StatusRole.EXECUTION, "执行中", "Executing", "#16a34a #eaf8ef #15803d"),
    (StatusRole.PACKAGE, "等待打包", "Awaiting package", "#2563eb #eff6ff #1d4ed8"),
    (StatusRole.QA, "等待 QA", "Awaiting QA acceptance", "#7c3aed #f3e8ff #6d28d9"),
    (StatusRole.DISCUSSION, "待讨论", "Awaiting discussion", "#d97706 #fffbeb #92400e"),
    (StatusRole.PAUSED, "暂停", "Paused", "#8795a1 #eef1f4 #687786"),
    (StatusRole.COMPLETED, "完成", "Completed", "#607d8b #eaf4f7 #52677a"),
    (StatusRole.CLOSED, "关闭", "Closed", "#475569 #f1f5f9 #334155"),
]
_DESCRIPTIONS = {
    StatusRole.ANALYSIS: ("智能体正在弄清要做什么。", "The agent is working out what to do."),
    StatusRole.INFORMATION: ("需要你补充信息才能继续。", "The agent needs an answer from you to go on."),
    StatusRole.APPROVAL: ("当前步骤要等你批准。", "The current step waits for your approval."),
    StatusRole.APPROVED: ("你已批准，等智能体继续。", "You approved; the agent has yet to go on."),
    StatusRole.EXECUTION: ("智能体正在执行步骤。", "The agent is carrying out the steps."),
    StatusRole.PACKAGE: ("改动已完成，等待构建。", "The change is made and waits for a build."),
    StatusRole.QA: ("成果等待验收。", "The result waits to be tested and accepted."),
    StatusRole.DISCUSSION: ("先搁置，讨论后再定。", "Set aside until it has been talked over."),
    StatusRole.PAUSED: ("暂时没有人推进。", "Nobody is working on it for now."),
    StatusRole.COMPLETED: ("目标已经达成。", "The goal has been reached."),
    StatusRole.CLOSED: ("不再继续。", "It will not be taken further."),
}
# The five words of 0.2.0, which agents used to that version keep writing.
ARCHIVED_WORD = "已归档"
_ALIASES = {
    "未开始": StatusRole.ANALYSIS,
    "进行中": StatusRole.EXECUTION,
    "已完成": StatusRole.COMPLETED,
    ARCHIVED_WORD: StatusRole.CLOSED,
}


def defaults(persona: Persona) -> list[Status]:
    return [
        Status(
            persona=persona,
            key=key,
            role=role,
            label=key,
            label_en=label_en,
            description=_DESCRIPTIONS[role][0],
            description_en=_DESCRIPTIONS[role][1],
            order=order,
            **dict(zip(("accent", "background", "foreground"), colours.split(), strict=True)),
        )
        for order, (role, key, label_en, colours) in enumerate(_DEFAULTS)
    ]


def aliases_of(role: str) -> list[str]:
    return [word for word, meaning in _ALIASES.items() if meaning == role]


def views_of(role: str, *, archived: bool = False) -> list[str]:
    if archived:
        return ["archived"]
    return ["current", "plans"] if role in CURRENT else ["plans"]


@dataclass(frozen=True)
class Catalogue:
    statuses: list[Status]

    @classmethod
    def of(cls, persona: Persona) -> "Catalogue":
        return cls(list(persona.statuses.all()) if persona.pk else defaults(persona))

    def with_role(self, role: str) -> Status:
        """Every role keeps at least one status; admin sees to that."""
        return next(status for status in self.statuses if status.role == role)

    def named(self, name: str) -> Status:
        wanted = _folded(name)
        tiers: list[Iterable[Status]] = [
            (each for each in self.statuses if each.key == name),
            (each for each in self.statuses if wanted in map(_folded, (each.key, each.label, each.label_en))),
            (each for each in self.statuses if wanted in map(_folded, (each.role, *aliases_of(each.role)))),
        ]
        for tier in tiers:
            for status in tier:
                return status
        known = ", ".join(f"{status.key} ({status.label_en})" for status in self.statuses)
        raise Refusal(f"Unknown status {name!r}. Use one of: {known}.")


def _folded(name: str) -> str:
    return "".join(cleaning.narrow(name).casefold().split())
