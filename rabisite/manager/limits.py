"""What one upload may carry. On RabiRoute 0.2.0 a whole plan may carry no more."""

from rabisite.access.policy import MIB

FILE_COUNT = 8
FILE_SIZE = 10 * MIB
FILES_SIZE = 25 * MIB
