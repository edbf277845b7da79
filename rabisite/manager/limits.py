"""What one upload may carry. On RabiRoute 0.2.0 a whole plan may carry no more."""

from collections.abc import Sequence

from rabisite.access.policy import MIB

FILE_COUNT = 8
FILE_SIZE = 10 * MIB
FILES_SIZE = 25 * MIB


def are_kept_by(sizes: Sequence[int]) -> bool:
    return len(sizes) <= FILE_COUNT and max(sizes, default=0) <= FILE_SIZE and sum(sizes) <= FILES_SIZE
