"""Every row names its `source`, so two Managers' data never mix.

A `problem` is a `Problem`, dumped; a `body` is a wire value, dumped.
"""

from plans.models.advance import Action, Brake, Condition, Policy, Receipt, Rule, Stall, Trigger
from plans.models.archive import ArchiveItem, ArchiveSession
from plans.models.base import PlanKey
from plans.models.branches import Branch, Inclusion, Merge
from plans.models.cache import Link, Listing, Need, Persona, PlanBinding, PlanDetail, PlanSummary, SessionBinding
from plans.models.commands import CommandRun, TaskResult
from plans.models.edits import PlanEdit
from plans.models.pulls import PullRequest
from plans.models.records import Alert, AlertReceiver, FormerBinding, SentFile, Snooze, Submission, TimeAway
from plans.models.repeats import Repeat
from plans.models.repositories import Repository
from plans.models.requests import PlanRequest
from plans.models.tasks import LastChoices, Order, Task, TrustedRepository
