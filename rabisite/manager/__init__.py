"""The one client of a RabiRoute Manager. Other rooms use these names and no module behind them."""

from rabisite.manager import config, decisions, limits, wire
from rabisite.manager.api import PAGE_SIZE, Api, FetchedPlan, SummaryPage, key_of, open_api
from rabisite.manager.authoring import Author
from rabisite.manager.client import SESSION_HEADER, Budgets, Connection, Outcome, Target, connect
from rabisite.manager.decoding import moment, salvage
from rabisite.manager.decoding import parse as parse_json
from rabisite.manager.diagnosis import Finding, diagnose
from rabisite.manager.errors import Cause, ManagerError, NotFound, Problem, Rejected, Unreachable
from rabisite.manager.events import ManagerEvent, follow_events
from rabisite.manager.features import Feature
from rabisite.manager.pool import close_pool
from rabisite.manager.redaction import HIDDEN
from rabisite.manager.relaying import Relayed, RelayRequest, relay
from rabisite.manager.speech import Direction, Speech, SpeechStatus
from rabisite.manager.transport import Reply, serve_in_process

__all__ = [
    "HIDDEN",
    "PAGE_SIZE",
    "SESSION_HEADER",
    "Api",
    "Author",
    "Budgets",
    "Cause",
    "Connection",
    "Direction",
    "Feature",
    "FetchedPlan",
    "Finding",
    "ManagerError",
    "ManagerEvent",
    "NotFound",
    "Outcome",
    "Problem",
    "Rejected",
    "RelayRequest",
    "Relayed",
    "Reply",
    "Speech",
    "SpeechStatus",
    "SummaryPage",
    "Target",
    "Unreachable",
    "close_pool",
    "config",
    "connect",
    "decisions",
    "diagnose",
    "follow_events",
    "key_of",
    "limits",
    "moment",
    "open_api",
    "parse_json",
    "relay",
    "salvage",
    "serve_in_process",
    "wire",
]
