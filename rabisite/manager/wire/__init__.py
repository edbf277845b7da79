"""A Manager's values, typed and frozen. They look the same whichever version sent them."""

from rabisite.manager.wire.approval import ApprovalRequest, Question, QuestionOption
from rabisite.manager.wire.base import ID_LIMIT, Id, Wire, dump, load, spelled_out
from rabisite.manager.wire.directory import AgentState, Persona, PlanAgents, Route, SessionBinding, Skill, Thread
from rabisite.manager.wire.feedback import Feedback, HistoryRecord
from rabisite.manager.wire.plan import (
    Attachment,
    Binding,
    Palette,
    Plan,
    Presentation,
    Resource,
    ResourceRecord,
    Step,
    StepPreview,
    Summary,
    status_name,
)
from rabisite.manager.wire.statuses import Status
