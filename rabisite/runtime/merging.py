"""The one rule for two editors: a save changes only what its user changed, and a conflict shows both sides. Pure.

A form carries `base`, the digests of the values that it was first drawn with. Values are JSON, and objects are merged
key by key. `templates/runtime/conflicts.html` draws a `Merge`.
"""

import contextlib
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Values = dict[str, Any]


@dataclass
class FieldDifference:
    path: tuple[str, ...]
    mine: Any
    theirs: Any
    label: str = ""  # The form fills it in, and may replace the two values with words.


@dataclass(frozen=True)
class Merge:
    base: str
    values: Values = field(default_factory=dict)  # what saving stores; in a conflict, the user's own value
    conflicts: list[FieldDifference] = field(default_factory=list)
    conflicts_digest: str = ""  # The form sends it back as `accepted`, which shows that its user has seen them.
    is_blocked: bool = False


def begin(stored: Values, data: Mapping[str, Any] | None = None) -> Merge:
    """For a new form, or for one that is drawn again without a merge."""
    return Merge((data or {}).get("base") or json.dumps(_digests(stored)))


def merge(data: Mapping[str, Any], mine: Values, stored: Values, *, rebase: bool = False) -> Merge:
    """With `rebase`, the form is drawn again with the merged values, and not with the typed ones."""
    base = base_in(data) or _digests(stored)  # A program sends no base, and so overwrites.
    conflicts: list[FieldDifference] = []
    values = _merge(base, mine, stored, (), conflicts)
    digest = _digest([(each.path, each.theirs) for each in conflicts]) if conflicts else ""
    if rebase:
        base = _rebased(base, _digests(stored), [each.path for each in conflicts])
    return Merge(json.dumps(base), values, conflicts, digest, bool(conflicts) and data.get("accepted") != digest)


def base_in(data: Mapping[str, Any]) -> Values:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(base := json.loads(data.get("base") or ""), dict):
            return base
    return {}


def differences(mine: Any, theirs: Any, path: tuple[str, ...] = ()) -> list[FieldDifference]:
    if not (isinstance(mine, dict) and isinstance(theirs, dict)):
        return [] if mine == theirs else [FieldDifference(path, mine, theirs)]
    return [each for key in mine | theirs for each in differences(mine.get(key), theirs.get(key), (*path, key))]


def _merge(base: Any, mine: Any, theirs: Any, path: tuple[str, ...], conflicts: list[FieldDifference]) -> Any:
    if mine == theirs or _digests(mine) == base:
        return theirs
    if _digests(theirs) == base:
        return mine
    if not (isinstance(mine, dict) and isinstance(theirs, dict)):
        conflicts.append(FieldDifference(path, mine, theirs))
        return mine
    known = base if isinstance(base, dict) else {}
    merged = {
        key: _merge(known.get(key), mine.get(key), theirs.get(key), (*path, key), conflicts) for key in mine | theirs
    }
    return {key: value for key, value in merged.items() if value is not None}


def _rebased(old: Any, new: Any, conflicts: list[tuple[str, ...]]) -> Any:
    """The new digests, but the old ones where there is a conflict, so that it stays one until it is saved."""
    if () in conflicts:
        return old
    for key in {path[0] for path in conflicts}:
        earlier = old.get(key) if isinstance(old, dict) else None
        new[key] = _rebased(earlier, new.get(key), [path[1:] for path in conflicts if path[0] == key])
    return new


def _digests(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _digests(item) for key, item in value.items()}
    return None if value is None else _digest(value)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
