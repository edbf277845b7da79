"""The statuses that a persona's plans can have."""

from rabisite.manager.wire.base import Id, Wire
from rabisite.manager.wire.plan import Palette, in_readers_language, status_name


class Status(Wire, frozen=True):
    key: Id
    label: str = ""
    label_en: str = ""
    description: str = ""
    description_en: str = ""
    state: str = "enabled"
    terminal: bool = False
    palette: Palette = Palette()
    role: str = ""  # The client fills it in.

    @property
    def name(self) -> str:
        return in_readers_language(self.label, self.label_en) if self.label else status_name(self.key)

    @property
    def meaning(self) -> str:
        return in_readers_language(self.description, self.description_en)

    @property
    def takes_a_rule(self) -> bool:
        return not self.terminal and self.role not in ("paused", "approval")


def _older(key: str, role: str, description: str = "", description_en: str = "") -> Status:
    return Status(key, key, "", description, description_en, terminal=role in ("completed", "closed"), role=role)


# 0.2.0 has no catalogue. These are the badges that it derives.
OLDER = (
    _older("待审批", "approval"),
    _older("进行中", "execution", "计划正在执行。", "The plan is being carried out."),
    _older("等待打包", "waitingPackage", "改动已完成，等待构建。", "The change is made, and waits for a build."),
    _older("等待 QA", "waitingQa", "等待验收。", "It waits for acceptance."),
    _older("待人工核验", "waitingQa", "等待人工核验。", "It waits for a check by a person."),
    _older("暂停", "paused"),
    _older("已完成", "completed"),
    _older("已归档", "closed"),
)
